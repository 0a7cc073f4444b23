<?php

declare(strict_types=1);

namespace ShmBloom\Guard;

use InvalidArgumentException;
use Psr\Log\LoggerInterface;
use RuntimeException;
use ShmBloom\Filter;

/** Gives out an application's guards: real ones, passing ones without the extension, or fakes. */
final class Guards
{
    private readonly string $prefix;
    private readonly bool $required;
    private readonly bool $shadow;

    /** @var array<string, FakeGuard> */
    private array $fakes = [];

    /**
     * What is left null comes from SHMBLOOM_PREFIX, SHMBLOOM_REQUIRED and SHMBLOOM_SHADOW.
     *
     * @param string|null      $prefix   goes before each filter's name
     * @param bool|string|null $required throw if the extension is missing
     * @param bool|string|null $shadow   refuse nothing, and report each wrong "absent"
     */
    public function __construct(
        ?string $prefix = null,
        bool|string|null $required = null,
        bool|string|null $shadow = null,
        private readonly ?LoggerInterface $logger = null,
    ) {
        $this->prefix = $prefix ?? self::environment('SHMBLOOM_PREFIX');
        $this->required = self::flag($required, 'SHMBLOOM_REQUIRED');
        $this->shadow = self::flag($shadow, 'SHMBLOOM_SHADOW');
    }

    /** @param bool $followed false if the application adds the keys */
    public function get(string $name, bool $followed = true): Guard
    {
        if (isset($this->fakes[$name])) {
            return $this->fakes[$name];
        }
        if (extension_loaded('shmbloom')) {
            return new FilterGuard(Filter::open($this->prefix . $name), $followed, $this->shadow, $this->logger);
        }
        if ($this->required) {
            throw new RuntimeException('The extension shmbloom is required here, and this PHP has not loaded it.');
        }
        return new PassingGuard($this->prefix . $name, $followed);
    }

    /**
     * From now on, give out a fake for this name.
     *
     * @param array<string|int> $keys
     */
    public function fake(string $name, array $keys = []): FakeGuard
    {
        return $this->fakes[$name] = new FakeGuard($keys);
    }

    /** Whether a writer has to work out its keys. A fake has no follower, so it takes them always. */
    public function takesAdds(string $name, bool $followed): bool
    {
        return !$followed || isset($this->fakes[$name]);
    }

    private static function environment(string $name): string
    {
        return (string) ($_ENV[$name] ?? $_SERVER[$name] ?? getenv($name));
    }

    private static function flag(bool|string|null $given, string $name): bool
    {
        $value = $given ?? self::environment($name);
        return filter_var($value, FILTER_VALIDATE_BOOL, FILTER_NULL_ON_FAILURE)
            ?? throw new InvalidArgumentException("$name must be true or false, not \"$value\".");
    }
}
