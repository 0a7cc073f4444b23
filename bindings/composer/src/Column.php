<?php

declare(strict_types=1);

namespace ShmBloom\Guard;

/** One entry of a framework's `filters`: the filter, and whose keys it holds. */
final class Column
{
    /**
     * @param string               $filter  its name, without the prefix
     * @param class-string         $class   a model or an entity
     * @param string               $name    the model's column, or the entity's field
     * @param array<string, mixed> $options for a rebuild
     */
    public function __construct(
        private readonly Guards $guards,
        public readonly string $filter,
        public readonly string $class,
        public readonly string $name,
        public readonly bool $followed,
        public readonly array $options,
    ) {
    }

    public function guard(): Guard
    {
        return $this->guards->get($this->filter, $this->followed);
    }

    public function takesAdds(): bool
    {
        return $this->guards->takesAdds($this->filter, $this->followed);
    }

    /** @param iterable<mixed> $values as the database is given them */
    public function add(iterable $values): void
    {
        $this->guard()->add([...Key::fromAll($values)]);
    }
}
