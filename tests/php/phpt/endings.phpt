--TEST--
Lines that still have their endings are refused, and other keys with a newline are not
--EXTENSIONS--
shmbloom
--FILE--
<?php
require __DIR__ . '/support.inc';
use ShmBloom\Filter;

$filter = Filter::open(name());
$filter->rebuild(['old'], errorRate: 1e-9);
$path = tempnam(sys_get_temp_dir(), 'keys');
foreach (["a\nb\n", "a\r\n\r\nb\r\nc", "短\n"] as $text) {
    file_put_contents($path, $text);
    attempt(fn () => $filter->rebuild(file($path)));
}
file_put_contents($path, "a\nb\n");
attempt(fn () => $filter->rebuild(fn () => new SplFileObject($path)));
attempt(fn () => $filter->addMany(file($path)));
show($filter->mightContainMany(['old', "a\n", "b\n"]));
show($filter->rebuild(file($path, FILE_IGNORE_NEW_LINES))['keys']);
unlink($path);

$fine = [["\xff\xfe\n", "\0\x01\n"], ["a\nb\n", "c\nd\n"], ["a\n", "b\n", 'c', 4], ["a\n", 'b']];
foreach ($fine as $keys) {
    show([$filter->rebuild($keys, maxShrinkPercent: 100)['keys'], count($filter->addMany($keys))]);
}
show($filter->addMany(["alone\n"]));
?>
--EXPECTF--
ValueError: rebuild(): Argument #1 ($source) has keys that end in a line ending, %s FILE_IGNORE_NEW_LINES %s
ValueError: rebuild(): Argument #1 ($source) has keys that end in a line ending, %s
ValueError: rebuild(): Argument #1 ($source) has keys that end in a line ending, %s
ValueError: rebuild(): Argument #1 ($source) has keys that end in a line ending, %s
ValueError: addMany(): Argument #1 ($keys) has keys that end in a line ending, %s
[true,false,false]
2
[2,2]
[2,2]
[4,4]
[2,2]
[true]
