<?php

namespace App;

/** Its URLs do not hold the key itself. */
class CodedProduct extends Product
{
    public function resolveRouteBindingQuery($query, $value, $field = null)
    {
        return $query->where('sku', strrev($value));
    }
}
