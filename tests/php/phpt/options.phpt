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
    ['capacity' => null], ['offline' => true],
];
foreach ($bad as $options) {
    attempt(fn () => Filter::create(name('-bad'), ...$options + ['capacity' => 10]));
}
attempt(fn () => Filter::create(name('-bad')));
attempt(fn () => Filter::create(name('-bad'), 10, ...array_fill(0, 15, null)));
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
ShmBloom\Exception: NAME: a filter or another file has this name already. Replace its keys with rebuild(), or remove it first with drop().
ShmBloom\Exception: NAME: the filter exists with another kind, seed or journal size. %s
77
ValueError: open(): Argument #1 ($name) must be 1 to 128 of A-Z a-z 0-9 _ . - with neither . nor - first
ValueError: open(): Argument #1 ($name) must be 1 to 128 %s
ValueError: open(): Argument #1 ($name) must be 1 to 128 %s
ValueError: open(): Argument #1 ($name) must be 1 to 128 %s
ValueError: open(): Argument #1 ($name) must be 1 to 128 %s
ValueError: create(): $capacity must be a whole number from 1 to 100000000000
ValueError: create(): $capacity must be a whole number from 1 to 100000000000
TypeError: create(): $capacity must be of type int, string given
ValueError: create(): $errorRate must be a rate from 1e-9 to 0.5 (1% is 0.01)
ValueError: create(): $errorRate must be a rate from 1e-9 to 0.5 (1% is 0.01)
ValueError: create(): $mode must be read and write permissions in octal, such as 0660
ShmBloom\Exception: NAME-bad: there is no such owner or group. Give owner and group names %s
ValueError: create(): $owner must be a user's name or number
TypeError: create(): $foldCase must be of type bool, array given
Error: Unknown named parameter $size
TypeError: create(): Argument #2 ($capacity) must be of type int, null given
Error: Unknown named parameter $offline
ArgumentCountError: create() expects at least 2 arguments, 1 given
ArgumentCountError: create() expects at most 16 arguments, 17 given
ValueError: rebuild(): $carrySeconds must be a duration of 0 or more, given in seconds
ValueError: rebuild(): $asOf must be a time in the past, given in seconds
ValueError: rebuild(): carrySeconds of 0 says that the source is current, and asOf that it is not. %s
ValueError: rebuild(): $maxShrinkPercent must be a percentage from 0 to 100
false
