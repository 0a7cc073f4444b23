<?php

/**
 * Times lookups of one set of keys in a filter, in APCu and in Redis, all in this process.
 *
 * Arguments: FILTER REDIS_SOCKET KEYS. Once loaded it prints the filter's measured error rate.
 * Then it answers each contender's name on standard input with nanoseconds per key, loop included.
 */

declare(strict_types=1);

use ShmBloom\Filter;

const KEYS_AT_A_TIME = 1000;
const LOOKUPS = 500_000;
const ROUND_TRIPS = 10_000;
const PRESENT_ONE_IN = 10;

function sku(int $number): string
{
    return 'SKU-' . (1_000_000_000 + $number);
}

/** @return Generator<string[]> the even-numbered SKUs, which are the set, in chunks */
function chunks(int $keys): Generator
{
    for ($first = 0; $first < $keys; $first += 10_000) {
        yield array_map(sku(...), range(2 * $first, 2 * min($first + 10_000, $keys) - 2, 2));
    }
}

/**
 * New strings each time, as in a request: PHP would remember the hash of an old one.
 *
 * @return string[]
 */
function lookups(int $keys, int $count): array
{
    $lookups = [];
    for ($i = 0; $i < $count; $i++) {
        $lookups[] = sku(2 * mt_rand(0, $keys - 1) + ($i % PRESENT_ONE_IN ? 1 : 0));
    }
    return $lookups;
}

/** @return array<string, Closure(string[]): int> each counts the keys that it finds */
function contenders(Filter $filter, Redis $redis): array
{
    $name = $filter->name();
    return [
        'mightContain' => static function (array $keys) use ($filter): int {
            $found = 0;
            foreach ($keys as $key) {
                if ($filter->mightContain($key)) {
                    ++$found;
                }
            }
            return $found;
        },
        'open + mightContain' => static function (array $keys) use ($name): int {
            $found = 0;
            foreach ($keys as $key) {
                if (Filter::open($name)->mightContain($key)) {
                    ++$found;
                }
            }
            return $found;
        },
        'mightContainMany' => static fn (array $keys): int =>
            count(array_filter($filter->mightContainMany($keys))),
        'apcu_exists' => static function (array $keys): int {
            $found = 0;
            foreach ($keys as $key) {
                if (apcu_exists($key)) {
                    ++$found;
                }
            }
            return $found;
        },
        'apcu_exists(array)' => static fn (array $keys): int => count(apcu_exists($keys)),
        'Redis EXISTS' => static function (array $keys) use ($redis): int {
            $found = 0;
            foreach ($keys as $key) {
                $found += $redis->exists($key);
            }
            return $found;
        },
    ];
}

function load(Filter $filter, Redis $redis, int $keys): void
{
    foreach (chunks($keys) as $chunk) {
        $filter->addMany($chunk);
        $entries = array_fill_keys($chunk, 1);
        if (apcu_store($entries) || !$redis->mset($entries)) {
            throw new RuntimeException('a peer did not store the keys');
        }
    }
    if (apcu_cache_info(true)['num_entries'] !== $keys) {
        throw new RuntimeException('APCu has evicted keys');
    }
}

function errorRate(Filter $filter): float
{
    $others = 1_000_000;
    $found = 0;
    for ($i = 0; $i < $others; $i++) {
        $found += (int) $filter->mightContain(sku(2 * $i + 1));
    }
    return $found / $others;
}

/** Nanoseconds per key. Keys come a few at a time, so that they are in cache, as a request's are. */
function sample(Closure $contender, int $keys, int $count): float
{
    $took = $found = 0;
    for ($done = 0; $done < $count; $done += KEYS_AT_A_TIME) {
        $lookups = lookups($keys, KEYS_AT_A_TIME);
        $start = hrtime(true);
        $found += $contender($lookups);
        $took += hrtime(true) - $start;
    }
    // Not exact: the filter has false positives, and apcu_exists() merges a batch's repeated keys.
    $share = $found / $count * PRESENT_ONE_IN;
    if ($share < 0.99 || $share > 1.2) {
        throw new RuntimeException("found $found of $count keys");
    }
    return $took / $count;
}

[, $name, $socket, $keys] = $argv;
$keys = (int) $keys;
$filter = Filter::create($name, $keys);
$redis = new Redis();
$redis->connect($socket);
load($filter, $redis, $keys);
echo errorRate($filter), "\n";

$contenders = contenders($filter, $redis);
while ($contender = trim((string) fgets(STDIN))) {
    $count = $contender === 'Redis EXISTS' ? ROUND_TRIPS : LOOKUPS;
    echo sample($contenders[$contender], $keys, $count), "\n";
}
