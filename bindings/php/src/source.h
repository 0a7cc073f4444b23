/* The source of a rebuild: an iterable of keys, or a callable that returns one. */
#ifndef SHMBLOOM_PHP_SOURCE_H
#define SHMBLOOM_PHP_SOURCE_H

#include "extension.h"

/* Whether the method's first argument is a source. If not, throws. */
bool source_accept(zval *source);

/* Run the source and feed its keys. This runs PHP code, so it may throw, or bail out.
 * The source was whole only if no exception is pending afterwards. */
void source_feed(zval *source, struct shmbloom_rebuild *rebuild, const char *name);

/* Whether its keys are read only once source_feed() has been called. */
bool source_is_callable(zval *source);

#endif
