/* The keys in one column of a CSV or TSV file. Each function that fails has said why. */
#ifndef KEYS_TABLE_H
#define KEYS_TABLE_H

#include "input/batch.h"

struct table_options {
    const char *label; /* of the source, for messages */
    const char *column;
    char delimiter;
    char usual_delimiter;
    bool exact;
};

struct table;

/* NULL if there is no memory. */
struct table *table_new(const struct table_options *options, struct sink *sink);
void table_free(struct table *table);

/* Take one line, with its line ending. The first are held back until the layout is known. */
bool table_take_line(struct table *table, const char *line, size_t len, uint64_t number);

/* The input has paused: release the lines held back, if their layout is plain already. */
bool table_pause(struct table *table);

bool table_finish(struct table *table);

#endif
