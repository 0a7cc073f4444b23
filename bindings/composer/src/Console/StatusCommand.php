<?php

declare(strict_types=1);

namespace ShmBloom\Guard\Console;

use ShmBloom\Guard\Column;

final class StatusCommand extends FiltersCommand
{
    protected function configure(): void
    {
        $this->setName('shmbloom:status')->setDescription('Show whether filters answer, and their counts');
    }

    protected function visit(Column $column): array
    {
        $status = $column->guard()->status();
        $text = "$status->filter: " . ($status->problem ?? 'ok');
        foreach ($status->figures as $label => $figure) {
            $text .= sprintf("\n  %-16s %s", $label, $figure);
        }
        return [$status->problem === null, $text];
    }
}
