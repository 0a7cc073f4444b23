<?php

declare(strict_types=1);

namespace ShmBloom\Guard;

use BackedEnum;
use LogicException;
use Stringable;

/** The key that a value becomes when it is bound to a statement. */
final class Key
{
    /** Null for a value whose text in the database is not known, such as a float. */
    public static function tryFrom(mixed $value): string|int|null
    {
        return match (true) {
            is_string($value), is_int($value) => $value,
            $value instanceof BackedEnum => $value->value,
            $value instanceof Stringable => (string) $value,
            default => null,
        };
    }

    /**
     * The keys of a column's values. NULL is no key.
     *
     * @param iterable<mixed> $values
     * @return \Generator<int, string|int>
     */
    public static function fromAll(iterable $values): iterable
    {
        foreach ($values as $value) {
            if ($value !== null) {
                // PostgreSQL's driver gives a bytea as a stream.
                yield self::tryFrom(is_resource($value) ? stream_get_contents($value, offset: 0) : $value)
                    ?? throw new LogicException(
                        'shmbloom: a key must be a string or an int, not ' . get_debug_type($value) . '.'
                    );
            }
        }
    }
}
