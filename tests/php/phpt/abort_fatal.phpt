--TEST--
A fatal error in the source frees the lock and changes nothing
--EXTENSIONS--
shmbloom
--FILE--
<?php
require __DIR__ . '/support.inc';
use ShmBloom\Filter;

rebuild_then_report(fn (Filter $filter) => $filter->rebuild(function () {
    yield 'new';
    eval('function name() {}');
}));
?>
--EXPECTF--
Fatal error: Cannot redeclare %a
{"old":true,"new":false}
{"locked":false,"changed":false}
