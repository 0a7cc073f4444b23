<?php

/** The application under php-fpm: /ACTION?keys=a,b on the filter named in FILTER. */

$filter = ShmBloom\Filter::open($_SERVER['FILTER']);
$keys = explode(',', $_GET['keys'] ?? '');

$failures = [
    'exception' => fn () => throw new LogicException('the source failed'),
    'exit' => fn () => exit(),
    'memory' => fn () => str_repeat('x', 1 << 30),
    'timeout' => function () {
        set_time_limit(1);
        while (true) {
        }
    },
    'fiber' => fn () => Fiber::suspend(),
    'hang' => fn () => sleep(600),
];

$rebuild = fn () => $filter->rebuild(function () use ($keys, $failures) {
    yield from $keys;
    if (isset($_GET['failure'])) {
        error_log("failing with {$_GET['failure']}");
        $failures[$_GET['failure']]();
    }
});

$actions = [
    '/check' => fn () => array_map($filter->check(...), $keys),
    '/add' => fn () => $filter->addMany($keys),
    '/report' => $filter->reportFalsePositive(...),
    '/rebuild' => $rebuild,
    '/rebuild-in-fiber' => function () use ($rebuild, $failures) {
        $fiber = new Fiber($rebuild);
        $fiber->start();
        $failures['memory']();
    },
    '/setup' => fn () => [
        'ini' => php_ini_loaded_file(),
        'uid' => posix_geteuid(),
        'sees_shm' => is_dir('/dev/shm'),
    ],
    '/phpinfo' => function () {
        ob_start();
        phpinfo(INFO_MODULES);
        return strip_tags(ob_get_clean());
    },
];

try {
    $result = $actions[$_SERVER['DOCUMENT_URI']]();
} catch (ShmBloom\Exception $error) {
    $result = $error->getMessage();
}
echo json_encode(['pid' => getmypid(), 'result' => $result]);
