<?php

return ['default' => 'file', 'channels' => ['file' => ['driver' => 'single', 'path' => env('SCRATCH') . '/log']]];
