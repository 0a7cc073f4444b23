<?php

/** GET /products/SKU looks a product up, and PUT /products/SKU makes one. */

declare(strict_types=1);

use ShmBloom\Filter;

function database(): PDO
{
    $source = "mysql:unix_socket={$_SERVER['DATABASE_SOCKET']};dbname=shop";
    return new PDO($source, $_SERVER['USER'], options: [PDO::ATTR_PERSISTENT => true]);
}

function find(Filter $skus, string $sku): array|false
{
    // The guard. The demo turns it off, to compare.
    if (!isset($_GET['unguarded']) && !$skus->mightContain($sku)) {
        return false;
    }
    $query = database()->prepare('SELECT sku, cents FROM skus WHERE sku = ?');
    $query->execute([$sku]);
    return $query->fetch(PDO::FETCH_ASSOC);
}

function insert(Filter $skus, string $sku): void
{
    // Before the commit, so that there is no moment at which the row exists and is refused.
    $skus->add($sku);
    database()->prepare('INSERT INTO skus VALUES (?, 999)')->execute([$sku]);
}

$skus = Filter::open($_SERVER['FILTER']);
$sku = basename($_SERVER['DOCUMENT_URI']);
header('Content-Type: application/json');

if ($_SERVER['REQUEST_METHOD'] === 'PUT') {
    insert($skus, $sku);
    http_response_code(201);
} elseif ($product = find($skus, $sku)) {
    echo json_encode($product);
} else {
    http_response_code(404);
    echo json_encode(['missing' => $sku]);
}
