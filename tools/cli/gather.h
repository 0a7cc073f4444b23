/* The keys that a command line names: its arguments, and then its input. */
#ifndef TOOL_GATHER_H
#define TOOL_GATHER_H

#include "options/options.h"

struct gather {
    const char *progress_verb; /* NULL for no progress line */
    struct sink *rehearsal; /* if not NULL, a file is read through into this before the real sink */
    bool is_source;
};

/* Returns false once it, or the sink, has said why. */
bool gather_keys(const struct options *options, struct gather how, struct sink *sink);

#endif
