/* Telling a stored filter of RedisBloom or Guava from a snapshot or a list of keys. */
#ifndef OPS_FOREIGN_H
#define OPS_FOREIGN_H

#include "input/input.h"

/* If the input is such a file, say how to import it into this filter. Nothing is taken from it. */
bool foreign_is_reported(const struct input *input, const char *name);

#endif
