<?php

require __DIR__ . '/vendor/autoload.php';

class_alias(ShmBloom\Guard\Guards::class, 'Guards');
