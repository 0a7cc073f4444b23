--TEST--
A timeout stops even a source that runs no PHP code
--EXTENSIONS--
shmbloom
--FILE--
<?php
require __DIR__ . '/support.inc';
use ShmBloom\Filter;

rebuild_then_report(function (Filter $filter) {
    set_time_limit(1);
    $filter->rebuild(new InfiniteIterator(new ArrayIterator(['new'])), capacity: 10);
});
?>
--EXPECTF--
Fatal error: Maximum execution time of 1 second exceeded %a
{"old":true,"new":false}
{"locked":false,"changed":false}
