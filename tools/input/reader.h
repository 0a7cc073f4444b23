/* The one key reader of every command: it cuts an input's text into runs of whole lines, and passes
 * them to the parser of its format. */
#ifndef INPUT_READER_H
#define INPUT_READER_H

#include "input/batch.h"
#include "input/format.h"
#include "input/progress.h"

struct reader_options {
    struct format format;
    bool whole_lines; /* a pipe that ends in mid-line was cut short */
    struct progress progress;
};

/* Start the input and pass all its keys to the sink, each as soon as its line is complete. The keys
 * before a bad line are passed too. Returns false once it, or the sink, has said why. */
bool reader_run(struct input *input, const struct reader_options *options, struct sink *sink);

#endif
