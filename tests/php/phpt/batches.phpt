--TEST--
Batches agree with single calls, and are keyed as their input
--EXTENSIONS--
shmbloom
--FILE--
<?php
require __DIR__ . '/support.inc';
use ShmBloom\Filter;

$filter = Filter::create(name(), capacity: 10000, errorRate: 1e-9);
show([$filter->addMany([]), $filter->mightContainMany([])]);
$referenced = 'b';
show($filter->addMany(['x' => 'a', 7 => &$referenced, 3 => 5, 'again' => '5']));
$holes = ['a', 'gone', 'c', 5];
unset($holes[1]);
show($filter->mightContainMany($holes));

foreach ([255, 256, 257, 1000] as $count) {
    $keys = array_map(fn ($i) => $i % 2 ? "$count-$i" : $count * 10000 + $i, range(1, $count));
    $added = array_filter($keys, fn ($i) => $i % 3 === 0, ARRAY_FILTER_USE_KEY);
    show([
        $filter->addMany($added) === array_map(fn () => true, $added),
        $filter->mightContainMany($keys) === array_map(fn ($i) => $i % 3 === 0, array_keys($keys)),
        $filter->mightContainMany($keys) === array_map($filter->mightContain(...), $keys),
    ]);
}

attempt(fn () => $filter->addMany([...range(-1000, -1), 1.5]));
show($filter->mightContain(-1000));
attempt(fn () => $filter->mightContainMany(['a', null]));
attempt(fn () => $filter->mightContainMany('a'));
?>
--EXPECT--
[[],[]]
{"x":true,"7":true,"3":true,"again":false}
{"0":true,"2":false,"3":true}
[true,true,true]
[true,true,true]
[true,true,true]
[true,true,true]
TypeError: addMany(): Argument #1 ($keys) must hold only keys of type string|int, float given
false
TypeError: mightContainMany(): Argument #1 ($keys) must hold only keys of type string|int, null given
TypeError: mightContainMany(): Argument #1 ($keys) must be of type array, string given
