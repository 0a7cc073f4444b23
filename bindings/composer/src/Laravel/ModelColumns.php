<?php

declare(strict_types=1);

namespace ShmBloom\Guard\Laravel;

use Closure;
use Illuminate\Database\Connection;
use Illuminate\Database\Eloquent\Model;
use InvalidArgumentException;
use ShmBloom\Guard\Column;
use ShmBloom\Guard\Columns;
use ShmBloom\Guard\Guards;

/** The `filters` of config/shmbloom.php. */
final class ModelColumns extends Columns
{
    private int $routeBindings = 0;

    /**
     * @param array<string, mixed> $filters
     * @param array<string, mixed> $databases config/database.php, as the application started with it
     */
    public function __construct(Guards $guards, array $filters, private readonly array $databases)
    {
        $columns = [];
        foreach ($filters as $name => $entry) {
            $columns[$name] = self::parse($guards, (string) $name, (array) $entry);
        }
        parent::__construct($columns);
    }

    public function values(Column $column): iterable
    {
        $query = (new $column->class())->newModelQuery()->toBase()->useWritePdo();
        foreach ($query->select($column->name)->cursor() as $row) {
            yield current((array) $row);
        }
    }

    /** @param Closure(): mixed $resolve */
    public function whileBinding(Closure $resolve): mixed
    {
        $this->routeBindings++;
        try {
            return $resolve();
        } finally {
            $this->routeBindings--;
        }
    }

    public function isBinding(): bool
    {
        return $this->routeBindings > 0;
    }

    /** Whether this is the filter's own table, and not an archive's or a tenant's. */
    public function isHome(Column $column, Connection $connection, mixed $table): bool
    {
        $model = new $column->class();
        $name = $model->getConnectionName() ?? $this->databases['default'];
        return $table === $model->getTable()
            && $connection->getName() === $name
            && config("database.connections.$name") === ($this->databases['connections'][$name] ?? []);
    }

    /** @param array<mixed> $entry */
    private static function parse(Guards $guards, string $name, array $entry): Column
    {
        $entry += ['model' => null, 'column' => null, 'followed' => true, 'options' => []];
        $problem = match (true) {
            count($entry) > 4 => 'may have only model, column, followed and options',
            !is_string($entry['model']) || !is_subclass_of($entry['model'], Model::class) =>
                'needs the class of an Eloquent model as its model',
            !in_array(GuardedByFilter::class, class_uses_recursive($entry['model']), true) =>
                "needs {$entry['model']} to use the trait " . GuardedByFilter::class,
            !is_string($entry['column']) => 'needs a column',
            !is_bool($entry['followed']) => 'needs true or false as followed',
            !is_array($entry['options']) => 'needs an array as its options',
            default => null,
        };
        if ($problem) {
            throw new InvalidArgumentException("The filter \"$name\" in config/shmbloom.php $problem.");
        }
        return new Column($guards, $name, $entry['model'], $entry['column'], $entry['followed'], $entry['options']);
    }
}
