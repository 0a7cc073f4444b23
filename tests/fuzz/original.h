/* What the targets of `shmbloom import` share. */
#ifndef FUZZ_ORIGINAL_H
#define FUZZ_ORIGINAL_H

#include "import/bytes.h"
#include "import/original.h"

/* Ask an original that was accepted, so that every byte of it is read. Then free it. */
void fuzz_use_original(struct original *original, bool accepted);

/* Give the bytes to a parser as a file, and use what it makes of them. */
void fuzz_read_original(const uint8_t *data, size_t size,
                        bool (*parse)(struct original *original, struct bytes *bytes));

#endif
