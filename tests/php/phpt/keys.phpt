--TEST--
Keys are strings and ints, and nothing else is coerced into one
--EXTENSIONS--
shmbloom
--FILE--
<?php
require __DIR__ . '/support.inc';
use ShmBloom\Filter;

$filter = Filter::create(name(), capacity: 1000, errorRate: 1e-9);
show([$filter->add(123), $filter->add('123'), $filter->mightContain('123'), $filter->check(123)]);
show([$filter->check('0123'), $filter->check('123 '), $filter->check(124)]);
foreach ([PHP_INT_MIN, -1, 0, PHP_INT_MAX] as $number) {
    show([$filter->add("$number"), $filter->mightContain($number)]);
}
foreach (['', "a\0b", "\xff", str_repeat('x', 100000)] as $key) {
    show([$filter->mightContain($key), $filter->add($key), $filter->mightContain($key)]);
}
show($filter->mightContain('a'));
var_dump($filter->check(key: 123) === ShmBloom\Answer::Maybe);

foreach ([123.0, null, [], true, new Exception()] as $key) {
    attempt(fn () => $filter->mightContain($key));
}
attempt(fn () => $filter->check(1.5));
attempt(fn () => $filter->add(null));
attempt(fn () => $filter->add());
attempt(fn () => $filter->mightContain(1, 2));
?>
--EXPECTF--
[true,false,true,"maybe"]
["absent","absent","absent"]
[true,true]
[true,true]
[true,true]
[true,true]
[false,true,true]
[false,true,true]
[false,true,true]
[false,true,true]
false
bool(true)
TypeError: mightContain(): Argument #1 ($key) must be of type string|int, float given
TypeError: mightContain(): Argument #1 ($key) must be of type string|int, null given
TypeError: mightContain(): Argument #1 ($key) must be of type string|int, array given
TypeError: mightContain(): Argument #1 ($key) must be of type string|int, %r(bool|true)%r given
TypeError: mightContain(): Argument #1 ($key) must be of type string|int, Exception given
TypeError: check(): Argument #1 ($key) must be of type string|int, float given
TypeError: add(): Argument #1 ($key) must be of type string|int, null given
ArgumentCountError: add() expects exactly 1 argument, 0 given
ArgumentCountError: mightContain() expects exactly 1 argument, 2 given
