<?php

declare(strict_types=1);

namespace ShmBloom\Guard\Doctrine;

use Closure;
use Doctrine\DBAL\Connections\PrimaryReadReplicaConnection;
use Doctrine\DBAL\Types\Type;
use Doctrine\ORM\EntityManagerInterface;
use Doctrine\ORM\Events;
use Doctrine\Persistence\Event\LifecycleEventArgs;
use LogicException;
use ShmBloom\Guard\Column;
use ShmBloom\Guard\Columns;
use ShmBloom\Guard\Guards;
use ShmBloom\Guard\Key;

/** The guarded fields of one entity manager. Register it as a listener for EVENTS. */
final class EntityColumns extends Columns
{
    /** These come within the transaction of flush(), once IDs are known. No listener can stop them. */
    public const EVENTS = [Events::postPersist, Events::postUpdate];

    /** @param array<string, array{entity: class-string, field: string, followed?: bool, options?: array}> $filters */
    public function __construct(Guards $guards, private readonly EntityManagerInterface $manager, array $filters)
    {
        $columns = [];
        foreach ($filters as $name => $entry) {
            $columns[$name] = new Column(
                $guards,
                (string) $name,
                $entry['entity'],
                $entry['field'],
                $entry['followed'] ?? true,
                $entry['options'] ?? [],
            );
        }
        parent::__construct($columns);
    }

    /** The one that listens to this manager. So a repository needs no argument of its own. */
    public static function listeningTo(EntityManagerInterface $manager): self
    {
        $events = $manager->getEventManager();
        foreach ($events->hasListeners(Events::postPersist) ? $events->getListeners(Events::postPersist) : [] as $one) {
            if ($one instanceof self) {
                return $one;
            }
        }
        throw new LogicException('A guarded repository needs ShmBloomBundle, or ' . self::class . ' as a listener.');
    }

    public function values(Column $column): iterable
    {
        $connection = $this->manager->getConnection();
        if ($connection instanceof PrimaryReadReplicaConnection) {
            $connection->ensureConnectedToPrimary();
        }
        $metadata = $this->manager->getClassMetadata($column->class);
        $owner = $metadata->getFieldMapping($column->name)['inherited'] ?? $column->class;
        $metadata = $this->manager->getClassMetadata($owner);
        $quotes = $this->manager->getConfiguration()->getQuoteStrategy();
        $platform = $connection->getDatabasePlatform();
        return $connection->iterateColumn(sprintf(
            'SELECT %s FROM %s',
            $quotes->getColumnName($column->name, $metadata, $platform),
            $quotes->getTableName($metadata, $platform),
        ));
    }

    /**
     * Run a lookup by these criteria, unless one of them is a key that is certainly absent.
     *
     * @param array<string, mixed> $criteria
     * @param Closure(): ?object   $lookup
     */
    public function find(EntityManagerInterface $manager, string $class, array $criteria, Closure $lookup): ?object
    {
        // Another connection has other rows, and a filter cannot know those of an open transaction.
        $connection = $manager->getConnection();
        if ($connection === $this->manager->getConnection() && !$connection->isTransactionActive()) {
            foreach ($this->of($class) as $column) {
                $value = $criteria[$column->name] ?? null;
                $key = is_array($value) ? null : Key::tryFrom($this->toDatabase($column, $value));
                if ($key !== null && !$this->isConvertedInSql($column)) {
                    return $column->guard()->find($key, $lookup);
                }
            }
        }
        return $lookup();
    }

    public function postPersist(LifecycleEventArgs $event): void
    {
        $entity = $event->getObject();
        $manager = $event->getObjectManager();
        foreach ($this->of($entity::class) as $column) {
            if ($column->takesAdds()) {
                // The change set is what was written, even if a listener has since changed the entity.
                // The entity has what the database made.
                $values = [
                    $manager->getUnitOfWork()->getEntityChangeSet($entity)[$column->name][1] ?? null,
                    $manager->getClassMetadata($entity::class)->getFieldValue($entity, $column->name),
                ];
                $column->add(array_map(fn (mixed $value): mixed => $this->toDatabase($column, $value), $values));
            }
        }
    }

    public function postUpdate(LifecycleEventArgs $event): void
    {
        $this->postPersist($event);
    }

    private function toDatabase(Column $column, mixed $value): mixed
    {
        $value = $value instanceof \BackedEnum ? $value->value : $value;
        $platform = $this->manager->getConnection()->getDatabasePlatform();
        return $value === null ? null : $this->type($column)->convertToDatabaseValue($value, $platform);
    }

    /** Then PHP never sees the key as the column holds it. */
    private function isConvertedInSql(Column $column): bool
    {
        $platform = $this->manager->getConnection()->getDatabasePlatform();
        return $this->type($column)->convertToDatabaseValueSQL('?', $platform) !== '?';
    }

    private function type(Column $column): Type
    {
        return Type::getType($this->manager->getClassMetadata($column->class)->getFieldMapping($column->name)['type']);
    }
}
