<?php

namespace App;

use Doctrine\ORM\Mapping as ORM;

#[ORM\Entity(repositoryClass: ProductRepository::class), ORM\Table('products'), ORM\HasLifecycleCallbacks]
class Product
{
    #[ORM\Id, ORM\GeneratedValue, ORM\Column]
    public ?int $id = null;

    /** What a callback puts in place of the SKU, once the row has been written. */
    public ?string $later = null;

    public function __construct(#[ORM\Column] public string $sku)
    {
    }

    #[ORM\PostPersist]
    public function change(): void
    {
        $this->sku = $this->later ?? $this->sku;
    }
}
