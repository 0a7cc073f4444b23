<?php

/** GET /products/SKU looks a product up. The filter follows the table, so nothing adds to it. */

declare(strict_types=1);

use ShmBloom\Filter;

function find(string $sku): array|false
{
    // The guard. The demo turns it off, to compare.
    if (!isset($_GET['unguarded']) && !Filter::open($_SERVER['FILTER'])->mightContain($sku)) {
        return false;
    }
    $source = "mysql:unix_socket={$_SERVER['DATABASE_SOCKET']};dbname=shop";
    $database = new PDO($source, 'shop', options: [PDO::ATTR_PERSISTENT => true]);
    $query = $database->prepare('SELECT sku, cents FROM skus WHERE sku = ?');
    $query->execute([$sku]);
    return $query->fetch(PDO::FETCH_ASSOC);
}

$sku = basename($_SERVER['DOCUMENT_URI']);
$product = find($sku);
http_response_code($product ? 200 : 404);
header('Content-Type: application/json');
echo json_encode($product ?: ['missing' => $sku]);
