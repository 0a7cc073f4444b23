<?php

declare(strict_types=1);

namespace ShmBloom\Guard\Laravel;

use Illuminate\Support\ServiceProvider;
use Psr\Log\LoggerInterface;
use ShmBloom\Guard\Columns;
use ShmBloom\Guard\Console\RebuildCommand;
use ShmBloom\Guard\Console\StatusCommand;
use ShmBloom\Guard\Guards;

final class ShmBloomServiceProvider extends ServiceProvider
{
    private const CONFIG = __DIR__ . '/../../config/shmbloom.php';

    public function register(): void
    {
        $this->mergeConfigFrom(self::CONFIG, 'shmbloom');
        $config = $this->app->make('config');
        $databases = $config->get('database'); // now, before anything switches to a tenant's

        $this->app->singleton(Guards::class, fn (): Guards => new Guards(
            $config->get('shmbloom.prefix'),
            $config->get('shmbloom.required'),
            $config->get('shmbloom.shadow'),
            $this->app->make(LoggerInterface::class),
        ));
        $this->app->singleton(ModelColumns::class, fn (): ModelColumns => new ModelColumns(
            $this->app->make(Guards::class),
            $config->get('shmbloom.filters'),
            $databases,
        ));
        $this->app->alias(ModelColumns::class, Columns::class);
    }

    public function boot(): void
    {
        $this->publishes([self::CONFIG => $this->app->configPath('shmbloom.php')], 'shmbloom-config');
        $this->commands([RebuildCommand::class, StatusCommand::class]);
    }
}
