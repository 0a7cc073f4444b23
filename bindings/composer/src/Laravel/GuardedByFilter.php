<?php

declare(strict_types=1);

namespace ShmBloom\Guard\Laravel;

use Illuminate\Database\Query\Builder;
use LogicException;

/**
 * For a model that config/shmbloom.php names: guards its route binding, and adds its keys.
 * Like Eloquent's own, these methods declare no return type, so that a subclass need not.
 */
trait GuardedByFilter
{
    /** @return \Illuminate\Database\Eloquent\Model|null */
    public function resolveRouteBinding(mixed $value, mixed $field = null)
    {
        return app(ModelColumns::class)->whileBinding(fn (): mixed => parent::resolveRouteBinding($value, $field));
    }

    /** @return \Illuminate\Database\Eloquent\Model|null */
    public function resolveSoftDeletableRouteBinding(mixed $value, mixed $field = null)
    {
        return app(ModelColumns::class)
            ->whileBinding(fn (): mixed => parent::resolveSoftDeletableRouteBinding($value, $field));
    }

    /**
     * Every query of the model is made here, below its events and scopes.
     *
     * @return Builder
     */
    protected function newBaseQueryBuilder()
    {
        $plain = parent::newBaseQueryBuilder();
        if ($plain::class !== Builder::class) {
            throw new LogicException('shmbloom cannot guard ' . static::class . ', which uses ' . $plain::class . '.');
        }
        $builder = new GuardedBuilder($plain->getConnection(), $plain->getGrammar(), $plain->getProcessor());
        return $builder->forModel($this);
    }
}
