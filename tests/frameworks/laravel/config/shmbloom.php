<?php

return ['filters' => [
    env('FILTER', 'skus') => json_decode(env('ENTRY', '{}'), true) + [
        'model' => App\Product::class,
        'column' => 'sku',
        'followed' => (bool) env('FOLLOWED'),
        'options' => ['keyRule' => 'bytes', 'errorRate' => 1e-9],
    ],
]];
