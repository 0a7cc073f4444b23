/* Giving a filter the bits of a filter of RedisBloom or Guava. A missing filter is created. */
#ifndef IMPORT_IMPORT_H
#define IMPORT_IMPORT_H

#include "options/options.h"

/* It prints its outcome. */
bool import_run(const struct options *options);

#endif
