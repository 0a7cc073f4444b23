<?php

use Illuminate\Contracts;
use Illuminate\Foundation;

require __DIR__ . '/vendor/autoload.php';

is_dir(__DIR__ . '/bootstrap/cache') || mkdir(__DIR__ . '/bootstrap/cache', recursive: true);
$app = new Foundation\Application(__DIR__);
$app->singleton(Contracts\Http\Kernel::class, Foundation\Http\Kernel::class);
$app->singleton(Contracts\Console\Kernel::class, Foundation\Console\Kernel::class);
$app->singleton(Contracts\Debug\ExceptionHandler::class, Foundation\Exceptions\Handler::class);
$app->make(Contracts\Console\Kernel::class)->bootstrap();

Route::middleware(Illuminate\Routing\Middleware\SubstituteBindings::class)->group(function () {
    Route::get('/sku/{product:sku}', fn (App\Product $product) => $product->sku);
    Route::get('/id/{product}', fn (App\Product $product) => $product->sku);
    Route::get('/trashed/{product:sku}', fn (App\Product $product) => $product->sku)->withTrashed();
    Route::get('/coded/{product:sku}', fn (App\CodedProduct $product) => $product->sku);
});

/** The status of a request, and how many queries it made. */
function get(string $path): array
{
    DB::flushQueryLog();
    DB::enableQueryLog();
    $request = Illuminate\Http\Request::create($path, server: ['HTTP_ACCEPT' => 'application/json']);
    return [app(Contracts\Http\Kernel::class)->handle($request)->getStatusCode(), count(DB::getQueryLog())];
}
