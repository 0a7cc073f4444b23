<?php

namespace App;

use Doctrine\ORM\EntityRepository;
use ShmBloom\Guard\Doctrine\GuardedByFilter;

class ProductRepository extends EntityRepository
{
    use GuardedByFilter;
}
