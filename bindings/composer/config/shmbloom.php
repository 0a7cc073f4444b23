<?php

return [
    // Goes before each filter's name, so that staging and production can share a host.
    'prefix' => env('SHMBLOOM_PREFIX', env('APP_ENV', 'production') . '.'),

    // Throw if the extension is missing. Otherwise every lookup then goes to the database.
    'required' => env('SHMBLOOM_REQUIRED', false),

    // Let the database answer everything, and log and count each wrong "absent".
    'shadow' => env('SHMBLOOM_SHADOW', false),

    // Each model needs the trait ShmBloom\Guard\Laravel\GuardedByFilter.
    'filters' => [
        // 'skus' => ['model' => App\Models\Product::class, 'column' => 'sku'],
        //
        // Where no follower reads the table, the model adds its keys:
        // 'orders' => [
        //     'model' => App\Models\Order::class,
        //     'column' => 'id',
        //     'followed' => false,
        //     'options' => ['keyRule' => 'integer', 'group' => 'www-data', 'mode' => 0660],
        // ],
    ],
];
