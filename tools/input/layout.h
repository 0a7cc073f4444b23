/* Working out a table's delimiter, header and key column from its first lines. A wrong guess would
 * lose every key, so whatever has two readings is an error. */
#ifndef KEYS_LAYOUT_H
#define KEYS_LAYOUT_H

#include "input/rows.h"

struct sample_line {
    char *text;
    size_t len;
    uint64_t number;
};

struct layout_question {
    const struct sample_line *lines;
    size_t line_count;
    const char *column;   /* a name, a number from 1, or NULL if there should be only one */
    char delimiter;       /* 0 if not known */
    char usual_delimiter; /* for a table that shows none */
};

struct layout {
    char delimiter;
    size_t column;
    size_t width;
    uint64_t header_line; /* this line and those before it hold no keys; may be 0 */
    char problem[1024];   /* why there is no layout */
};

bool layout_find(struct layout *layout, const struct layout_question *question);

#endif
