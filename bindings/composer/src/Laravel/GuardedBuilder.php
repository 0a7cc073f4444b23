<?php

declare(strict_types=1);

namespace ShmBloom\Guard\Laravel;

use Illuminate\Database\Eloquent\Model;
use Illuminate\Database\Query\Builder;
use ShmBloom\Guard\Column;
use ShmBloom\Guard\Key;

/**
 * The query builder of a guarded model. It sees each query as it will be sent, after every listener,
 * cast and scope. So it checks the key that is really looked up, and adds those really written.
 */
final class GuardedBuilder extends Builder
{
    use AddsKeys;

    private string $modelClass = Model::class;
    private string $primaryKey = '';

    public function forModel(Model $model): self
    {
        $this->modelClass = $model::class;
        $this->primaryKey = is_string($model->getKeyName()) ? $model->getKeyName() : '';
        return $this;
    }

    /** @return array<mixed> */
    protected function runSelect(): array
    {
        $columns = app(ModelColumns::class);
        if ($columns->isBinding() && !$this->isInTransaction()) {
            $this->applyBeforeQueryCallbacks();
            foreach ($columns->of($this->modelClass) as $column) {
                $key = $this->requiredKey($column);
                if ($key !== null && $columns->isHome($column, $this->connection, $this->from)) {
                    return $column->guard()->find($key, parent::runSelect(...)) ?? [];
                }
            }
        }
        return parent::runSelect();
    }

    /** A filter cannot know the rows that this connection has written and not committed. */
    private function isInTransaction(): bool
    {
        $pdo = $this->connection->getRawPdo();
        return $this->connection->transactionLevel() > 0 || ($pdo instanceof \PDO && $pdo->inTransaction());
    }

    /** The key without which the query has no result, if there is one. Raw SQL may hide an OR or a COUNT. */
    private function requiredKey(Column $column): string|int|null
    {
        $selectsOnlyNames = $this->columns === null || $this->columns === array_filter($this->columns, 'is_string');
        if ($this->unions || $this->aggregate || $this->havings || !$selectsOnlyNames) {
            return null;
        }
        $key = null;
        foreach ($this->wheres as $where) {
            $parts = array_filter($where, $this->isExpression(...));
            if ($where['boolean'] !== 'and' || $parts || strcasecmp($where['type'], 'raw') === 0) {
                return null;
            }
            if ($where['type'] === 'Basic' && $where['operator'] === '=' && is_string($this->from)) {
                $isOurs = in_array($where['column'], [$column->name, "$this->from.$column->name"], true);
                $key ??= $isOurs ? Key::tryFrom($where['value']) : null;
            }
        }
        return $key;
    }

    private function isExpression(mixed $value): bool
    {
        return $this->grammar->isExpression($value);
    }
}
