--TEST--
phpinfo() lists the attached filters
--EXTENSIONS--
shmbloom
--INI--
shmbloom.preload=${SHMBLOOM_TEST_NAME}-one, no/good,${SHMBLOOM_TEST_NAME}-two,,${SHMBLOOM_TEST_NAME}-one
--FILE--
<?php
require __DIR__ . '/support.inc';
use ShmBloom\Filter;

Filter::create(name(), 100)->add('a');
(new ReflectionExtension('shmbloom'))->info();
?>
--EXPECTF--
Warning: shmbloom.preload: skipped "no/good": a name must be 1 to 128 %s

shmbloom

shmbloom support => enabled
Library version => %d.%d.%d
Probe => %s

Filter => State
%s-one => preloaded; there is no such filter
%s-two => preloaded; there is no such filter
%s-phpinfo => opened; ready; 1 of 100 keys; %d bytes

Directive => Local Value => Master Value
shmbloom.preload => %s
