<?php

declare(strict_types=1);

namespace ShmBloom\Guard;

use Closure;

/** Stands before the lookups of one column, and skips those that cannot find a row. */
interface Guard
{
    /**
     * Run the lookup, unless the key is certainly absent.
     *
     * @template T
     * @param Closure(): T $lookup gives null, false or [] if there is no row
     * @return T|null null if the lookup was skipped
     */
    public function find(string|int $key, Closure $lookup): mixed;

    /** False only if the key is certainly absent. */
    public function mightContain(string|int $key): bool;

    /**
     * Add keys, before their rows are committed. If this throws, let the write fail.
     * It does nothing for a followed table.
     *
     * @param array<string|int> $keys
     */
    public function add(array $keys): void;

    /**
     * Replace the keys of a filter that is not followed, and create it if it is missing.
     *
     * @param Closure(): iterable<string|int> $source  called once the rebuild has begun
     * @param array<string, mixed>            $options named arguments of ShmBloom\Filter::rebuild()
     * @return int how many keys the source had
     */
    public function rebuild(Closure $source, array $options = []): int;

    public function status(): Status;
}
