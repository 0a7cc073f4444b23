/* A copy of an input's first lines, from which its format and its columns are worked out. */
#ifndef INPUT_SAMPLE_H
#define INPUT_SAMPLE_H

#include "input/lines.h"

#define SAMPLE_LINES 400
#define SAMPLE_BYTES (4 * BATCH_LONGEST_KEY)

struct sample {
    size_t count;
    size_t bytes;
    struct line lines[SAMPLE_LINES];
};

bool sample_is_full(const struct sample *sample);

/* Copy lines until it is full. Returns false once it has said why. */
bool sample_extend(struct sample *sample, struct lines *lines);

void sample_free(struct sample *sample);

#endif
