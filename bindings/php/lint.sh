#!/usr/bin/env bash
# Lint the PHP files, composer.json and the demo, and check that the arginfo matches the stub.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."

phpcs -q --standard=bindings/php/phpcs.xml
bindings/php/generate-arginfo.sh --check
for file in composer.json bindings/composer/composer.json; do
    COMPOSER_ALLOW_SUPERUSER=1 COMPOSER_DISABLE_NETWORK=1 composer validate --quiet --no-check-publish "$file" ||
        { echo "$file is not valid: run composer validate" >&2; exit 1; }
done
flake8 bindings/php/example/demo
