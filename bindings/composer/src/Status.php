<?php

declare(strict_types=1);

namespace ShmBloom\Guard;

/** How a guard is doing. */
final class Status
{
    /**
     * @param string|null               $problem why it refuses nothing, or null if it works
     * @param array<string, string|int> $figures by their labels
     */
    public function __construct(
        public readonly string $filter,
        public readonly ?string $problem,
        public readonly array $figures = [],
    ) {
    }
}
