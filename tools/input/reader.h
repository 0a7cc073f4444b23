/* The one key reader of every command: bytes to validated lines, and lines or cells to keys. */
#ifndef KEYS_READER_H
#define KEYS_READER_H

#include "input/batch.h"
#include "input/progress.h"

struct reader_options {
    bool exact; /* raw bytes up to each newline */
    bool nul;   /* raw bytes up to each NUL */
    const char *column;
    char delimiter;
    bool whole_lines; /* a pipe that ends in mid-line was cut short */
    struct progress progress;
};

/* Start the input and pass all its keys to the sink, each as soon as its line is complete.
 * Returns false once it, or the sink, has said why. */
bool reader_run(struct input *input, const struct reader_options *options, struct sink *sink);

#endif
