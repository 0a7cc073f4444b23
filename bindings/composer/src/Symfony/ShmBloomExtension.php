<?php

declare(strict_types=1);

namespace ShmBloom\Guard\Symfony;

use ShmBloom\Guard\Console\RebuildCommand;
use ShmBloom\Guard\Console\StatusCommand;
use ShmBloom\Guard\Doctrine\EntityColumns;
use ShmBloom\Guard\Guards;
use Symfony\Component\Config\Definition\Builder\TreeBuilder;
use Symfony\Component\Config\Definition\ConfigurationInterface;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Extension\Extension;
use Symfony\Component\DependencyInjection\Reference;

/** Reads config/packages/shmbloom.yaml, and defines the services. */
final class ShmBloomExtension extends Extension implements ConfigurationInterface
{
    public function getAlias(): string
    {
        return 'shmbloom';
    }

    public function getConfigTreeBuilder(): TreeBuilder
    {
        $tree = new TreeBuilder($this->getAlias());
        $settings = $tree->getRootNode()->children();
        $settings->scalarNode('prefix')->defaultValue('%env(default:shmbloom.default_prefix:SHMBLOOM_PREFIX)%');
        $settings->booleanNode('required')->defaultNull();
        $settings->booleanNode('shadow')->defaultNull();
        $settings->scalarNode('entity_manager')->defaultValue('doctrine.orm.entity_manager');

        $filter = $settings->arrayNode('filters')->normalizeKeys(false)->useAttributeAsKey('name')
            ->arrayPrototype()->children();
        $filter->scalarNode('entity')->isRequired()->validate()
            ->ifTrue(fn (mixed $class): bool => !class_exists((string) $class))->thenInvalid('There is no class %s.');
        $filter->scalarNode('field')->isRequired()->cannotBeEmpty();
        $filter->booleanNode('followed')->defaultTrue();
        $filter->arrayNode('options')->useAttributeAsKey('name')->scalarPrototype();
        return $tree;
    }

    /** @param array<mixed> $config */
    public function getConfiguration(array $config, ContainerBuilder $container): ConfigurationInterface
    {
        return $this;
    }

    /** @param array<array<mixed>> $configs */
    public function load(array $configs, ContainerBuilder $container): void
    {
        $config = $this->processConfiguration($this, $configs);
        $container->setParameter('shmbloom.default_prefix', $container->getParameter('kernel.environment') . '.');
        $logger = new Reference('logger', ContainerBuilder::NULL_ON_INVALID_REFERENCE);
        $container->register(Guards::class)->setPublic(true)
            ->setArguments([$config['prefix'], $config['required'], $config['shadow'], $logger]);

        $columns = $container->register(EntityColumns::class)->setArguments([
            new Reference(Guards::class),
            new Reference($config['entity_manager']),
            $config['filters'],
        ]);
        foreach (EntityColumns::EVENTS as $event) {
            // First, since another listener's flush() would clear the change sets.
            $columns->addTag('doctrine.event_listener', ['event' => $event, 'priority' => PHP_INT_MAX]);
        }
        foreach (['rebuild' => RebuildCommand::class, 'status' => StatusCommand::class] as $name => $class) {
            $container->register($class)->addArgument(new Reference(EntityColumns::class))
                ->addTag('console.command', ['command' => "shmbloom:$name"]);
        }
    }
}
