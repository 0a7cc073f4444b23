<?php

declare(strict_types=1);

namespace ShmBloom\Guard\Console;

use Exception;
use ShmBloom\Guard\Column;
use ShmBloom\Guard\Columns;
use Symfony\Component\Console\Command\Command;
use Symfony\Component\Console\Exception\InvalidArgumentException;
use Symfony\Component\Console\Input\InputArgument;
use Symfony\Component\Console\Input\InputInterface;
use Symfony\Component\Console\Output\OutputInterface;

/** A command that goes through filters. Artisan runs Symfony's commands too. */
abstract class FiltersCommand extends Command
{
    public function __construct(protected readonly Columns $columns)
    {
        parent::__construct();
        $this->addArgument('filters', InputArgument::IS_ARRAY, 'Names from the configuration; default: all');
    }

    /** @return array{bool, string} whether all is well, and what to print */
    abstract protected function visit(Column $column): array;

    protected function execute(InputInterface $input, OutputInterface $output): int
    {
        $names = $input->getArgument('filters') ?: array_keys($this->columns->all);
        if (!$names) {
            throw new InvalidArgumentException('The configuration of shmbloom has no filters.');
        }
        if ($unknown = array_diff($names, array_keys($this->columns->all))) {
            throw new InvalidArgumentException('The configuration has no filter "' . reset($unknown) . '".');
        }
        $status = self::SUCCESS;
        foreach ($names as $name) {
            try {
                [$isWell, $text] = $this->visit($this->columns->all[$name]);
            } catch (Exception $error) {
                [$isWell, $text] = [false, $error->getMessage()];
            }
            $output->writeln($text, OutputInterface::OUTPUT_RAW);
            $status = $isWell ? $status : self::FAILURE;
        }
        return $status;
    }
}
