<?php

namespace App;

use Illuminate\Database\Eloquent\Model;
use Illuminate\Database\Eloquent\SoftDeletes;
use ShmBloom\Guard\Laravel\GuardedByFilter;

class Product extends Model
{
    use GuardedByFilter;
    use SoftDeletes;

    public $timestamps = false;
    protected $table = 'products';
    protected $guarded = [];
}
