--TEST--
A missing or disabled filter answers unknown, and says why once
--EXTENSIONS--
shmbloom
--FILE--
<?php
require __DIR__ . '/support.inc';
use ShmBloom\Filter;

$filter = Filter::open(name());
show([$filter->check('a'), $filter->mightContain('a'), $filter->mightContainMany(['a'])]);
attempt(fn () => $filter->add('a'));
foreach (['addMany' => [['a']], 'info' => [], 'clear' => [], 'disable' => [], 'drop' => []] as $method => $arguments) {
    try {
        $filter->$method(...$arguments);
    } catch (ShmBloom\Exception $error) {
        show([$method, $error->getCode() === ShmBloom\Exception::MISSING]);
    }
}

Filter::create(name(), 100, 1e-9);
show([$filter->check('a'), in_array(name(), Filter::list(), true)]);
$filter->reportWrongAbsent();
show([$filter->info()['reported_wrong_absents'], $filter->isFollowed()]);
$filter->disable();
show([$filter->add('a'), $filter->check('b'), $filter->check('b'), $filter->info()['state']]);
$filter->enable();
show([$filter->check('a'), $filter->check('b')]);
$filter->clear();
show($filter->check('a'));
$filter->drop();
show([$filter->check('a'), $filter->check('a'), in_array(name(), Filter::list(), true)]);
?>
--EXPECTF--
shmbloom: %s: there is no such filter, so checks answer "unknown". %s use rebuild().
["unknown",true,[true]]
ShmBloom\Exception: NAME: there is no such filter. %s use rebuild().
["addMany",true]
["info",true]
["clear",true]
["disable",true]
["drop",true]
["absent",true]
[1,false]
shmbloom: %s: the filter is disabled, so checks answer "unknown". To make it answer again, use enable().
[true,"unknown","unknown","disabled"]
["maybe","absent"]
"absent"
shmbloom: %s: there is no such filter, so checks answer "unknown". %s use rebuild().
["unknown","unknown",false]
