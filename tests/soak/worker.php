<?php

/** /?add=FIRST,LAST,STEP&check=FIRST,LAST,STEP prints a letter for each answer: a, m or u. */

$filter = ShmBloom\Filter::open($_SERVER['FILTER']);
$filter->addMany(range(...array_map(intval(...), explode(',', $_GET['add']))));
foreach (range(...array_map(intval(...), explode(',', $_GET['check']))) as $key) {
    echo $filter->check($key)->value[0];
}
