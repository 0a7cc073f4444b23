--TEST--
A key rule is set by create() or rebuild(), and a key that it cannot read changes nothing
--EXTENSIONS--
shmbloom
--FILE--
<?php
require __DIR__ . '/support.inc';
use ShmBloom\Filter;

$filter = Filter::create(name(), 1000, 1e-9, keyRule: 'integer');
$filter->add('007');
show(array_map($filter->check(...), [7, ' +7.0', '7abc', 8]));
show($filter->mightContainMany(['7abc', 7, 8]));
attempt(fn () => $filter->add("7\0\nabc"));
attempt(fn () => $filter->addMany([...range(8, 600), str_repeat('x', 100)]));
attempt(fn () => $filter->rebuild(fn () => yield from [8, 'id']));
show([$filter->mightContainMany([7, 8]), $filter->info()['rebuilding']]);
try {
    $filter->add('');
} catch (ShmBloom\Exception $error) {
    show($error->getCode() === ShmBloom\Exception::BAD_KEY);
}

$uuid = '0f8fad5b-d9cb-469f-a165-70867728950e';
attempt(fn () => $filter->rebuild(fn () => [$uuid, 7], carrySeconds: 0, keyRule: 'uuid'));
$filter->rebuild(fn () => [$uuid], carrySeconds: 0, keyRule: 'uuid');
show(array_map($filter->check(...), [strtoupper("{{$uuid}}"), strtr($uuid, '0', '1'), 7]));
?>
--EXPECTF--
["maybe","maybe","unknown","absent"]
[true,true,false]
ShmBloom\Exception: NAME: the filter's key rule cannot read the key "7\x00\nabc". Check where %s
ShmBloom\Exception: NAME: the filter's key rule cannot read the key "%rx{64}%r...". %s
ShmBloom\Exception: NAME: the filter's key rule cannot read the key "id". %s
[[true,false],false]
true
ShmBloom\Exception: NAME: the filter's key rule cannot read the key "7". %s
["maybe","absent","unknown"]
