--TEST--
An exception or exit in the source frees the lock and changes nothing
--EXTENSIONS--
shmbloom
--FILE--
<?php
require __DIR__ . '/support.inc';
use ShmBloom\Filter;

attempt(fn () => Filter::open(name('-first'))->rebuild(fn () => throw new LogicException('first')));
show(in_array(name('-first'), Filter::list(), true));

rebuild_then_report(function (Filter $filter) {
    attempt(fn () => $filter->rebuild(function () {
        yield 'new';
        throw new LogicException('halfway');
    }));
    attempt(fn () => $filter->rebuild(fn () => new class (['new']) extends ArrayObject {
        public function __destruct()
        {
            throw new LogicException('at the very end');
        }
    }));
    attempt(fn () => $filter->rebuild(['new', null]));
    attempt(fn () => $filter->rebuild(new ArrayIterator(['new', ['row']]), capacity: 10));
    attempt(fn () => $filter->rebuild(fn () => false));

    $fiber = new Fiber(fn () => $filter->rebuild(function () {
        yield 'new';
        Fiber::suspend();
    }));
    $fiber->start();
    show($filter->info()['rebuilding']);
    unset($fiber);

    $filter->rebuild(function () {
        yield 'new';
        exit("exit\n");
    });
});
?>
--EXPECT--
LogicException: first
false
LogicException: halfway
LogicException: at the very end
TypeError: rebuild(): Argument #1 ($source) must hold only keys of type string|int, null given
TypeError: rebuild(): Argument #1 ($source) must hold only keys of type string|int, array given
TypeError: rebuild(): Argument #1 ($source) must return an iterable, bool returned
true
exit
{"old":true,"new":false}
{"locked":false,"changed":false}
