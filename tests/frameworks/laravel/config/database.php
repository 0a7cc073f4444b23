<?php

return [
    'default' => 'shop',
    'connections' => [
        'shop' => env('MARIADB')
            ? ['driver' => 'mysql', 'unix_socket' => env('MARIADB'), 'username' => 'root', 'database' => 'shop']
            : ['driver' => 'sqlite', 'database' => env('SCRATCH') . '/shop.sqlite'],
        'tenant' => ['driver' => 'sqlite', 'database' => ':memory:'],
    ],
];
