--TEST--
Each kind can be made, only a counting filter removes, and options that clash are refused
--EXTENSIONS--
shmbloom
--FILE--
<?php
require __DIR__ . '/support.inc';
use ShmBloom\Filter;
use ShmBloom\Kind;

foreach ([null, Kind::Growing, Kind::Fixed] as $i => $kind) {
    $filter = Filter::create(name("-$i"), 1000, kind: $kind);
    $filter->addMany(range(1, 5000));
    show([$filter->info()['kind'], count($filter->info()['layers']) > 1]);
}
attempt(fn () => $filter->remove(1));
$filter->rebuild([1], kind: Kind::Growing, maxBytes: 1 << 20);
show([$filter->info()['kind'], $filter->info()['max_bytes']]);
$filter->rebuild([1], maxBytes: PHP_INT_MAX);
show($filter->info()['max_bytes']);
attempt(fn () => $filter->rebuild([1], kind: Kind::Counting));

$counting = Filter::create(name(), 100, 1e-9, kind: Kind::Counting);
$counting->addMany([7, 7, 'a']);
show([$counting->remove('7'), $counting->check(7), $counting->remove(7), $counting->check(7)]);
show([$counting->remove(7), $counting->check('a')]);
attempt(fn () => $counting->remove(1.5));

show(Filter::create(name('-day'), 100, windowSeconds: 86400)->info()['window']);
$brief = Filter::create(name('-brief'), 100, 1e-9, kind: Kind::Window, windowSeconds: 0.2, slices: 2, noRefresh: true);
show([$brief->info()['window'], $brief->add('a')]);
usleep(400_000);
show($brief->check('a'));

$bad = [
    ['kind' => 'big'], ['kind' => Kind::Window], ['slices' => 2], ['noRefresh' => true],
    ['kind' => Kind::Fixed, 'windowSeconds' => 60], ['windowSeconds' => 0], ['windowSeconds' => 0.15],
    ['windowSeconds' => 60, 'slices' => 13], ['maxBytes' => 0], ['maxBytes' => 1],
];
foreach ($bad as $options) {
    attempt(fn () => Filter::create(name('-bad'), 10, ...$options));
}
attempt(fn () => $counting->wait());
attempt(fn () => $counting->wait(-1));
attempt(fn () => $counting->wait(INF));
attempt(fn () => Filter::open(name('-bad'))->wait());
?>
--EXPECTF--
["growing",true]
["growing",true]
["fixed",false]
ShmBloom\Exception: NAME-2: only a counting filter removes keys%s
["growing",1048576]
null
ShmBloom\Exception: NAME-2: the filter exists with another kind%s
[true,"maybe",true,"absent"]
[false,"maybe"]
TypeError: remove(): Argument #1 ($key) must be of type string|int, float given
{"seconds":86400,"slices":2,"refresh":true}
[{"seconds":0.2,"slices":2,"refresh":false},true]
"absent"
ValueError: create(): $kind must be growing, fixed, window or counting
ValueError: create(): a window needs windowSeconds, and is made only by create
ValueError: create(): slices and noRefresh need windowSeconds
ValueError: create(): slices and noRefresh need windowSeconds
ValueError: create(): give only one of windowSeconds and another kind
ValueError: create(): $windowSeconds must be a duration from 100 ms to 3650 days, given in seconds
ValueError: create(): a slice must last at least 100 ms: give a longer windowSeconds, or fewer slices
ValueError: create(): $slices must be a whole number from 1 to 12
ValueError: create(): $maxBytes must be a size of 1 byte or more
ShmBloom\Exception: NAME-bad: %s Raise maxBytes. %s
null
ValueError: wait(): Argument #1 ($timeoutSeconds) must be 0 or more seconds, and finite
ValueError: wait(): Argument #1 ($timeoutSeconds) must be 0 or more seconds, and finite
ShmBloom\Exception: NAME-bad: there is no such filter. %s
