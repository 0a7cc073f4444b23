/* The keys that a command line names: its arguments, and then its input. */
#ifndef TOOL_GATHER_H
#define TOOL_GATHER_H

#include "options.h"

struct gather {
    const char *progress_verb; /* NULL for no progress line */
    bool validate_first;       /* read a file through once before handing over any key */
};

/* Returns false once it, or the sink, has said why. */
bool gather_keys(const struct options *options, struct gather how, struct sink *sink);

#endif
