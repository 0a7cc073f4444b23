<?php

declare(strict_types=1);

namespace ShmBloom\Guard\Symfony;

use Symfony\Component\DependencyInjection\Extension\ExtensionInterface;
use Symfony\Component\HttpKernel\Bundle\Bundle;

final class ShmBloomBundle extends Bundle
{
    public function getContainerExtension(): ExtensionInterface
    {
        return new ShmBloomExtension();
    }
}
