<?php

require __DIR__ . '/vendor/autoload.php';

class_alias(App\Product::class, 'Product');
$kernel = new App\Kernel(getenv('APP_ENV') ?: 'prod', false);
$kernel->boot();

function service(string $id): object
{
    return $GLOBALS['kernel']->getContainer()->get($id);
}

function manager(): Doctrine\ORM\EntityManager
{
    return service('doctrine.orm.entity_manager');
}

function save(string $sku): App\Product
{
    manager()->persist($product = new App\Product($sku));
    manager()->flush();
    return $product;
}

/** The status of a request, and how many queries it made. */
function get(string $path): array
{
    manager()->clear();
    manager()->getConfiguration()->setSQLLogger($log = new Doctrine\DBAL\Logging\DebugStack());
    $response = $GLOBALS['kernel']->handle(Symfony\Component\HttpFoundation\Request::create($path));
    return [$response->getStatusCode(), count($log->queries)];
}
