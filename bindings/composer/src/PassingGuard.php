<?php

declare(strict_types=1);

namespace ShmBloom\Guard;

use Closure;
use RuntimeException;

/** The guard of a PHP that lacks the extension: every check passes. */
final class PassingGuard implements Guard
{
    private const PATH_PREFIX = '/dev/shm/shmbloom.';
    private const PROBLEM = 'this PHP has not loaded the extension shmbloom.';

    public function __construct(private readonly string $name, private readonly bool $followed)
    {
    }

    public function find(string|int $key, Closure $lookup): mixed
    {
        return $lookup();
    }

    public function mightContain(string|int $key): bool
    {
        return true;
    }

    public function add(array $keys): void
    {
        // As when FPM has the extension and a queue worker has not. The @ is for open_basedir.
        if ($keys && !$this->followed && @file_exists(self::PATH_PREFIX . $this->name)) {
            throw new RuntimeException(
                "$this->name: the filter exists on this host and would refuse this row, since " . self::PROBLEM
            );
        }
    }

    public function rebuild(Closure $source, array $options = []): int
    {
        throw new RuntimeException("$this->name: " . self::PROBLEM);
    }

    public function status(): Status
    {
        return new Status($this->name, self::PROBLEM);
    }
}
