--TEST--
A Filter comes only from open() or create(), and idle handles do not pile up
--EXTENSIONS--
shmbloom
--FILE--
<?php
require __DIR__ . '/support.inc';
use ShmBloom\Filter;

$filter = Filter::create(name(), 100, 1e-9);
$filter->add('a');
attempt(fn () => new Filter());
attempt(fn () => clone $filter);
attempt(fn () => serialize($filter));
attempt(fn () => $filter->extra = 1);
show([$filter->name(), $filter == Filter::open(name()), $filter == Filter::open(name('-other'))]);

$descriptors = count(scandir('/proc/self/fd'));
for ($i = 0; $i < 300; $i++) {
    Filter::create(name("-$i"), 1, 1e-9)->add($i);
}
show(count(scandir('/proc/self/fd')) - $descriptors);
show($filter->mightContainMany(['a', 'b']));
show(Filter::open(name('-0'))->mightContainMany([0, 1]));
?>
--EXPECTF--
Error: Call to private __construct() from global scope
Error: Trying to clone an uncloneable object of class ShmBloom\Filter
Exception: Serialization of 'ShmBloom\Filter' is not allowed
Error: Cannot create dynamic property $extra
["NAME",true,false]
255
[true,false]
[true,false]
