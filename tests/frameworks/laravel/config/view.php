<?php

return ['paths' => [], 'compiled' => env('SCRATCH')];
