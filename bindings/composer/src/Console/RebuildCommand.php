<?php

declare(strict_types=1);

namespace ShmBloom\Guard\Console;

use ShmBloom\Guard\Column;
use ShmBloom\Guard\Key;

final class RebuildCommand extends FiltersCommand
{
    protected function configure(): void
    {
        $this->setName('shmbloom:rebuild')->setDescription('Fill filters from their tables');
    }

    protected function visit(Column $column): array
    {
        $guard = $column->guard();
        $filter = $guard->status()->filter;
        if (!$column->takesAdds()) {
            return [true, "$filter: left to its follower. To scan now, run: shmbloom rebuild $filter"];
        }
        $keys = $guard->rebuild(fn (): iterable => Key::fromAll($this->columns->values($column)), $column->options);
        return [true, "$filter: rebuilt from $keys keys"];
    }
}
