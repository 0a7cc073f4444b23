--TEST--
A rebuild takes any iterable, or a callable that it calls under the lock
--EXTENSIONS--
shmbloom
--FILE--
<?php
require __DIR__ . '/support.inc';
use ShmBloom\Filter;

class Source
{
    public static function keys(): array
    {
        return ['static', 1];
    }

    public function generate(): Generator
    {
        yield from ['method', 1];
    }
}

$filter = Filter::open(name());
$sources = [
    'array' => ['array', 1],
    'iterator' => new ArrayIterator(['iterator', 1]),
    'aggregate' => new ArrayObject(['aggregate', 1]),
    'static' => Source::keys(...),
    'method' => [new Source(), 'generate'],
];
foreach ($sources as $source) {
    $report = $filter->rebuild($source, errorRate: 1e-9);
    show([$report['keys'], ...array_filter([...array_keys($sources), '1'], $filter->mightContain(...))]);
}

$filter->add('before');
$report = $filter->rebuild(function () use ($filter) {
    show($filter->info()['rebuilding']);
    attempt(fn () => $filter->rebuild(['nested']));
    $filter->add('during');
    return range(1, 5000);
});
show([$report['keys'], $report['previous_keys'], $report['carried_adds'], $report['kept_layers']]);
show(array_count_values(array_map('intval', $filter->mightContainMany([...range(1, 5000), 'before', 'during']))));

attempt(fn () => $filter->rebuild(range(1, 3000)));
attempt(fn () => $filter->rebuild(range(1, 4999), maxShrinkPercent: 0));
attempt(fn () => $filter->rebuild(range(1, 5000), asOf: time() - 3600));
attempt(fn () => $filter->rebuild([]));
attempt(fn () => $filter->rebuild([Source::class, 'keys']));
attempt(fn () => $filter->rebuild('keys.txt'));
show($filter->rebuild(range(1, 3000), maxShrinkPercent: 50, carrySeconds: 0, offline: true)['keys']);
show($filter->mightContainMany([3000, 3001, 'before']));
show([$filter->rebuild([], allowEmpty: true)['keys'], $filter->check(1)]);
?>
--EXPECTF--
[2,"array","1"]
[2,"iterator","1"]
[2,"aggregate","1"]
[2,"static","1"]
[2,"method","1"]
true
ShmBloom\Exception: NAME: another rebuild%s of the filter is running. Wait %s
[5000,2,2,0]
{"1":5002}
ShmBloom\Exception: NAME: the source has far fewer keys than the previous source (3000 against 5000). %s
ShmBloom\Exception: NAME: the source has far fewer keys than the previous source (4999 against 5000). %s
ShmBloom\Exception: NAME: the source is too old %s
ShmBloom\Exception: NAME: the source has no keys. Check the source. If it is meant to be empty, set allowEmpty.
ValueError: rebuild(): Argument #1 ($source) is both two keys and a static method: %s
TypeError: rebuild(): Argument #1 ($source) must be of type iterable|callable, string given
3000
[true,false,false]
[0,"absent"]
