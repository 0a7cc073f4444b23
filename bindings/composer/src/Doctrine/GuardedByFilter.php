<?php

declare(strict_types=1);

namespace ShmBloom\Guard\Doctrine;

/** For an entity's repository: guards find() and findOneBy(), by which Symfony resolves a route's entity. */
trait GuardedByFilter
{
    public function find(mixed $id, mixed $lockMode = null, mixed $lockVersion = null): ?object
    {
        $manager = $this->getEntityManager();
        $metadata = $this->getClassMetadata();
        $criteria = is_array($id) ? $id : [$metadata->getIdentifierFieldNames()[0] => $id];
        $lookup = fn (): ?object => parent::find($id, $lockMode, $lockVersion);

        // find() also gives an entity that has been persisted and not yet flushed.
        foreach ($manager->getUnitOfWork()->getScheduledEntityInsertions() as $entity) {
            if ($entity instanceof $metadata->name) {
                return $lookup();
            }
        }
        return EntityColumns::listeningTo($manager)->find($manager, $metadata->name, $criteria, $lookup);
    }

    /**
     * @param array<string, mixed>       $criteria
     * @param array<string, string>|null $orderBy
     */
    public function findOneBy(array $criteria, ?array $orderBy = null): ?object
    {
        $manager = $this->getEntityManager();
        $lookup = fn (): ?object => parent::findOneBy($criteria, $orderBy);
        return EntityColumns::listeningTo($manager)->find($manager, $this->getClassName(), $criteria, $lookup);
    }
}
