/* Checking an original against keys that are known to be in it. Guava does not store its funnel,
 * and under a wrong one nearly every key is absent. */
#ifndef IMPORT_KNOWN_H
#define IMPORT_KNOWN_H

#include "import/original.h"
#include "options/import.h"

/* True if no keys are given. Returns false once it has said why. */
bool known_keys_agree(const struct original *original, const struct import_options *options);

#endif
