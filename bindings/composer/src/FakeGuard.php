<?php

declare(strict_types=1);

namespace ShmBloom\Guard;

use Closure;

/** For tests: an exact set in this process, which needs no extension and notes what it is told. */
final class FakeGuard implements Guard
{
    /** @var list<string|int> the keys given to add(), in order */
    public array $added = [];

    /** @var list<string|int> the keys that it called absent, in order */
    public array $refused = [];

    /** @var array<true> */
    private array $keys;

    /** @param array<string|int> $keys */
    public function __construct(array $keys = [])
    {
        $this->keys = array_fill_keys($keys, true);
    }

    public function find(string|int $key, Closure $lookup): mixed
    {
        return $this->mightContain($key) ? $lookup() : null;
    }

    public function mightContain(string|int $key): bool
    {
        if (!isset($this->keys[$key])) {
            $this->refused[] = $key;
        }
        return isset($this->keys[$key]);
    }

    public function add(array $keys): void
    {
        array_push($this->added, ...array_values($keys));
        $this->keys += array_fill_keys($keys, true);
    }

    public function rebuild(Closure $source, array $options = []): int
    {
        $this->keys = array_fill_keys([...$source()], true);
        return count($this->keys);
    }

    public function status(): Status
    {
        return new Status('(fake)', null, ['keys' => count($this->keys)]);
    }
}
