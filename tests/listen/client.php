<?php
// Usage: php client.php SOCKET PASSWORD KEY. phpredis has no Bloom calls, so it sends raw commands.
[, $path, $password, $key] = $argv;
$redis = new Redis();
$redis->pconnect($path);
$redis->auth($password);
echo json_encode([
    $redis->echo('hello'),
    $redis->rawCommand('BF.RESERVE', $key, '0.000001', '1000'),
    $redis->rawCommand('BF.MADD', $key, 'a', 'b', 'a'),
    $redis->pipeline()->rawCommand('BF.EXISTS', $key, 'a')->rawCommand('BF.EXISTS', $key, 'c')->exec(),
    $redis->multi()->rawCommand('BF.ADD', $key, 'c')->expire($key, 900)->del($key)->exec(),
]);
