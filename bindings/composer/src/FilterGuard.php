<?php

declare(strict_types=1);

namespace ShmBloom\Guard;

use Closure;
use LogicException;
use Psr\Log\LoggerInterface;
use ShmBloom\Answer;
use ShmBloom\Exception;
use ShmBloom\Filter;
use ValueError;

/** The guard that asks a real filter. */
final class FilterGuard implements Guard
{
    private const LOGGED_KEY_BYTES = 200;

    public function __construct(
        private readonly Filter $filter,
        private readonly bool $followed,
        private readonly bool $shadow,
        private readonly ?LoggerInterface $logger,
    ) {
    }

    public function find(string|int $key, Closure $lookup): mixed
    {
        if ($this->shadow) {
            // The database goes first. Otherwise a row that was committed between the check and the
            // lookup would pass for a wrong answer.
            $found = $lookup();
            $answer = $this->check($key);
        } else {
            $answer = $this->check($key);
            $found = $answer === Answer::Absent ? null : $lookup();
        }
        $exists = !in_array($found, [null, false, []], true);
        if ($answer === Answer::Maybe && !$exists) {
            $this->filter->reportFalsePositive();
        } elseif ($answer === Answer::Absent && $exists) {
            $this->reportWrongAbsent($key);
        }
        return $found;
    }

    public function mightContain(string|int $key): bool
    {
        return $this->check($key) !== Answer::Absent || $this->shadow;
    }

    public function add(array $keys): void
    {
        if ($this->followed || !$keys) {
            return;
        }
        try {
            $this->filter->addMany($keys);
        } catch (ValueError) {
            // It took them for lines of a file, by their endings. But these are a column's values.
            array_map($this->filter->add(...), $keys);
        }
    }

    public function rebuild(Closure $source, array $options = []): int
    {
        if ($this->followed) {
            throw new LogicException("{$this->filter->name()}: only its follower rebuilds a followed filter.");
        }
        // Bytes are no safe default: with them, "007" or "abc" is refused where the database finds 7 or "ABC".
        $hasRule = isset($options['keyRule']) || isset($options['collation']) || !empty($options['foldCase']);
        if (!$hasRule && !in_array($this->filter->name(), Filter::list(), true)) {
            throw new LogicException(
                "{$this->filter->name()}: a new filter must be told how its column compares keys. Give the option"
                . ' keyRule (bytes, fold-case, integer or uuid), or collation (a file from `shmbloom collation`).'
            );
        }
        return $this->filter->rebuild($source, ...$options + ['allowEmpty' => true])['keys'];
    }

    public function status(): Status
    {
        try {
            $info = $this->filter->info();
        } catch (Exception $error) {
            $isAwaited = $this->followed && $error->getCode() === Exception::MISSING;
            return new Status(
                $this->filter->name(),
                $isAwaited ? 'there is no such filter. Have `shmbloom serve` follow the table.' : $error->getMessage(),
            );
        }
        $problem = match (true) {
            $this->followed && !isset($info['following']) =>
                'the filter follows no table. Have it follow one, or set followed to false and rebuild it.',
            $info['state'] !== 'ready' => $info['following']['problem'] ?? "the filter is {$info['state']}.",
            default => null,
        };
        return new Status($this->filter->name(), $problem, [
            'mode' => $this->shadow ? 'shadow' : 'guarding',
            'keys' => $info['count'],
            'key rule' => $info['collation'] ?? $info['key_rule'],
            ...$info['answers'],
            'false positives' => $info['reported_false_positives'],
            'wrong absents' => $info['reported_wrong_absents'],
        ]);
    }

    private function check(string|int $key): Answer
    {
        // If the application adds nothing and no follower does either, the filter lacks the new rows.
        $isKeptUp = !$this->followed || $this->filter->isFollowed();
        $answer = $this->filter->check($key);
        return $isKeptUp ? $answer : Answer::Unknown;
    }

    private function reportWrongAbsent(string|int $key): void
    {
        $shown = addcslashes(substr((string) $key, 0, self::LOGGED_KEY_BYTES), "\0..\37\"\\\177..\377");
        $message = "shmbloom: {$this->filter->name()}: \"$shown\" was called absent, but the database has it.";
        try {
            $this->filter->reportWrongAbsent();
        } catch (Exception $error) {
            $message .= " The metrics do not count this: {$error->getMessage()}";
        }
        if ($this->logger) {
            $this->logger->error($message);
        } else {
            error_log($message);
        }
    }
}
