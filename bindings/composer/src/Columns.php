<?php

declare(strict_types=1);

namespace ShmBloom\Guard;

/** The guarded columns of an application. Each ORM says how to read one. */
abstract class Columns
{
    /** @param array<string, Column> $all by the filter's name */
    public function __construct(public readonly array $all)
    {
    }

    /**
     * Every value of the column, from the primary, in one statement and whatever the scopes.
     *
     * @return iterable<mixed>
     */
    abstract public function values(Column $column): iterable;

    /** @return array<string, Column> those of a class, and of its parents */
    public function of(string $class): array
    {
        return array_filter($this->all, fn (Column $column): bool => is_a($class, $column->class, true));
    }
}
