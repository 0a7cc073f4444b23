<?php

// Filters whose names start with this are removed by whoever runs the tests.
function name(string $suffix = ''): string
{
    return getenv('SHMBLOOM_TEST_NAME') . '-' . basename($_SERVER['SCRIPT_NAME'], '.php') . $suffix;
}

function show(mixed $value): void
{
    echo str_replace(name(), 'NAME', json_encode($value, JSON_UNESCAPED_SLASHES)), "\n";
}

function attempt(callable $action): void
{
    try {
        show($action());
    } catch (Throwable $error) {
        $message = str_replace([name(), 'ShmBloom\Filter::'], ['NAME', ''], $error->getMessage());
        echo $error::class, ": $message\n";
    }
}

// A filter that holds "old". At shutdown, shows what became of a rebuild from "new".
function rebuild_then_report(callable $rebuild): void
{
    $filter = ShmBloom\Filter::open(name());
    $filter->rebuild(['old'], errorRate: 1e-9);
    $epoch = $filter->info()['epoch'];
    register_shutdown_function(function () use ($filter, $epoch) {
        show($filter->mightContainMany(['old' => 'old', 'new' => 'new']));
        show(['locked' => $filter->info()['rebuilding'], 'changed' => $filter->info()['epoch'] !== $epoch]);
    });
    $rebuild($filter);
}
