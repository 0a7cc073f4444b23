<?php

// The least that an application does for a lookup: one query, on a connection that it keeps.

declare(strict_types=1);

$database = new PDO($_SERVER['DATABASE'], options: [
    PDO::ATTR_PERSISTENT => true,
    PDO::ATTR_EMULATE_PREPARES => true,
]);
$select = $database->prepare('SELECT 1 FROM known WHERE id = ?');
$select->execute([$_GET['id']]);
http_response_code($select->fetch() ? 204 : 404);
