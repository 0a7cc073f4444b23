<?php

require __DIR__ . '/bootstrap.php';

(new Symfony\Bundle\FrameworkBundle\Console\Application($kernel))->run();
