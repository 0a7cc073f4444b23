/* Printing keys. A key never becomes two lines, and never drives a terminal. */
#ifndef TOOL_OUTPUT_H
#define TOOL_OUTPUT_H

#include "options/options.h"

/* Print each key of the batch as it was typed, after labels[kinds[i]], unless that is NULL.
 * Flushes, so that answers stream. False if the output has failed. */
bool output_keys(const struct options *options, const struct batch *batch, const uint8_t *kinds,
                 const char *const *labels);

#endif
