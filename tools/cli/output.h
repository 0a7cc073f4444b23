/* Printing keys and records. A key never becomes two lines, and nothing drives a terminal. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include "options/options.h"

#define OUTPUT_KINDS 3
#define OUTPUT_LONGEST_LABEL 8

struct selection {
    const uint8_t *kinds;      /* of each key */
    const char *const *labels; /* what goes before a key of each kind; NULL to leave it out */
    size_t count;              /* of the batch's keys to consider */
    bool prints_keyless;       /* records that have no key */
    bool is_only_chance;       /* the keys are now seen, so a later run will not print them */
};

/* Print the selected keys as they were written, or their records. Nothing is held back, so that
 * answers stream. Returns false once it has said why. */
bool output_batch(const struct format *format, const struct batch *batch,
                  const struct selection *selection);

/* Whether anyone still reads the output. Says so if not. */
bool output_is_open(void);

#endif
