--TEST--
Options reach the filter, and bad ones are refused by name
--EXTENSIONS--
shmbloom
--FILE--
<?php
require __DIR__ . '/support.inc';
use ShmBloom\Filter;

$filter = Filter::create(name(), 5000, 0.001, fileowner('/proc/self/'), mode: 0640, foldCase: true, seed: 0, journalSlots: 8192);
$info = $filter->info();
show([$info['capacity'], $info['error_rate'], $info['mode'], $info['journal_slots']]);
show([$filter->add('Abc'), $filter->mightContain('aBC')]);
attempt(fn () => Filter::create(name(), 10));
attempt(fn () => $filter->rebuild(['a'], seed: 1));
attempt(fn () => $filter->rebuild(['a'], seed: 0, capacity: 77, errorRate: null)['capacity']);

foreach (['', '../x', "a\0b", '-a', str_repeat('a', 129)] as $bad) {
    attempt(fn () => Filter::open($bad));
}
$bad = [
    ['capacity' => 0], ['capacity' => -1], ['capacity' => 'many'], ['errorRate' => 1], ['errorRate' => NAN],
    ['mode' => 660], ['group' => 'no-such-group'], ['owner' => "root\0"], ['foldCase' => []], ['size' => 1],
];
foreach ($bad as $options) {
    attempt(fn () => Filter::create(name('-bad'), ...$options + ['capacity' => 10]));
}
attempt(fn () => Filter::create(name('-bad')));
$bad = [
    ['carrySeconds' => -1], ['asOf' => time() * 1000], ['asOf' => time(), 'carrySeconds' => 0],
    ['maxShrinkPercent' => 101],
];
foreach ($bad as $options) {
    attempt(fn () => $filter->rebuild(['a'], ...$options));
}
show(in_array(name('-bad'), Filter::list(), true));
?>
--EXPECTF--
[5000,0.001,"0640",8192]
[true,true]
ShmBloom\Exception: NAME: a filter or another file has this name already.
ShmBloom\Exception: NAME: the filter exists with another kind, case folding, seed or journal size. %s
77
ValueError: open(): Argument #1 ($name) must be 1 to 128 of A-Z a-z 0-9 _ . - and start with neither . nor -
ValueError: open(): Argument #1 ($name) must be 1 to 128 %s
ValueError: open(): Argument #1 ($name) must be 1 to 128 %s
ValueError: open(): Argument #1 ($name) must be 1 to 128 %s
ValueError: open(): Argument #1 ($name) must be 1 to 128 %s
ValueError: create(): Argument #2 ($capacity) must be between 1 and 100000000000
ValueError: create(): Argument #2 ($capacity) must be between 1 and 100000000000
TypeError: create(): Argument #2 ($capacity) must be of type int, string given
ValueError: create(): Argument #3 ($errorRate) must be between 1e-9 and 0.5 (1% is 0.01)
ValueError: create(): Argument #3 ($errorRate) must be between 1e-9 and 0.5 (1% is 0.01)
ValueError: create(): Argument #6 ($mode) must be read and write bits in octal, such as 0660
ShmBloom\Exception: NAME-bad: there is no such owner or group.
ValueError: create(): Argument #4 ($owner) must not contain any null bytes
TypeError: create(): Argument #7 ($foldCase) must be of type bool, array given
Error: Unknown named parameter $size
ArgumentCountError: create() expects at least 2 arguments, 1 given
ValueError: rebuild(): Argument #4 ($carrySeconds) must be 0 or more seconds
ValueError: rebuild(): Argument #5 ($asOf) must be a past Unix time, in seconds
ValueError: rebuild(): Argument #5 ($asOf) must be left out with carrySeconds: 0, %s
ValueError: rebuild(): Argument #6 ($maxShrinkPercent) must be between 0 and 100
false
