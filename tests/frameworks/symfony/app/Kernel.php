<?php

namespace App;

use Doctrine\Common\EventManager;
use Doctrine\DBAL\Connection;
use Doctrine\DBAL\DriverManager;
use Doctrine\ORM\EntityManager;
use Doctrine\ORM\ORMSetup;
use ShmBloom\Guard\Symfony\ShmBloomBundle;
use Symfony\Bridge\Doctrine\ContainerAwareEventManager;
use Symfony\Bridge\Doctrine\DependencyInjection\CompilerPass\RegisterEventListenersAndSubscribersPass;
use Symfony\Bundle\FrameworkBundle\FrameworkBundle;
use Symfony\Bundle\FrameworkBundle\Kernel\MicroKernelTrait;
use Symfony\Component\Cache\Adapter\ArrayAdapter;
use Symfony\Component\DependencyInjection\ContainerBuilder;
use Symfony\Component\DependencyInjection\Loader\Configurator\ContainerConfigurator;
use Symfony\Component\DependencyInjection\Reference;
use Symfony\Component\HttpFoundation\Response;
use Symfony\Component\Routing\Loader\Configurator\RoutingConfigurator;

/** Debian lacks DoctrineBundle, so this wires Doctrine as that does, from the parts of Symfony's bridge. */
class Kernel extends \Symfony\Component\HttpKernel\Kernel
{
    use MicroKernelTrait;

    public function registerBundles(): iterable
    {
        return [new FrameworkBundle(), new ShmBloomBundle()];
    }

    public function getCacheDir(): string
    {
        return getenv('SCRATCH') . '/cache-' . md5(getenv('FOLLOWED') . getenv('FIELD') . $this->environment);
    }

    public function getLogDir(): string
    {
        return getenv('SCRATCH');
    }

    public static function connect(EventManager $events): EntityManager
    {
        $setup = ORMSetup::createAttributeMetadataConfiguration([], cache: new ArrayAdapter());
        $database = getenv('MARIADB')
            ? ['driver' => 'pdo_mysql', 'unix_socket' => getenv('MARIADB'), 'user' => 'root', 'dbname' => 'shop']
            : ['driver' => 'pdo_sqlite', 'path' => getenv('SCRATCH') . '/shop.sqlite'];
        return new EntityManager(DriverManager::getConnection($database, $setup, $events), $setup);
    }

    public function show(string $field, string $key): Response
    {
        $products = $this->container->get('doctrine.orm.entity_manager')->getRepository(Product::class);
        $product = $field === 'id' ? $products->find($key) : $products->findOneBy([$field => $key]);
        return new Response(status: $product ? 200 : 404);
    }

    protected function build(ContainerBuilder $container): void
    {
        $container->setParameter('doctrine.connections', ['default' => Connection::class]);
        $container->register('doctrine.dbal.default_connection.event_manager', ContainerAwareEventManager::class)
            ->addArgument(new Reference('service_container'));
        $container->register('doctrine.orm.entity_manager', EntityManager::class)->setPublic(true)
            ->setFactory([self::class, 'connect'])
            ->addArgument(new Reference('doctrine.dbal.default_connection.event_manager'));
        $container->addCompilerPass(new RegisterEventListenersAndSubscribersPass(
            'doctrine.connections',
            'doctrine.dbal.%s_connection.event_manager',
            'doctrine',
        ));
    }

    protected function configureContainer(ContainerConfigurator $container): void
    {
        $container->extension('framework', ['secret' => 'test', 'router' => ['utf8' => true]]);
        $container->extension('shmbloom', ['filters' => [getenv('FILTER') ?: 'skus' => [
            'entity' => Product::class,
            'field' => getenv('FIELD') ?: 'sku',
            'followed' => (bool) getenv('FOLLOWED'),
            'options' => ['keyRule' => getenv('FIELD') === 'id' ? 'integer' : 'bytes', 'errorRate' => 1e-9],
        ]]]);
    }

    protected function configureRoutes(RoutingConfigurator $routes): void
    {
        $routes->add('show', '/{field}/{key}')->controller('kernel::show');
    }
}
