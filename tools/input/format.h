/* How input is laid out, as the user's options say. */
#ifndef INPUT_FORMAT_H
#define INPUT_FORMAT_H

#include <stdbool.h>
#include <stddef.h>

#define FORMAT_MOST_COLUMNS 8

enum format_name {
    FORMAT_NOT_GIVEN,
    FORMAT_LINES, /* each line is a key, whatever it looks like */
    FORMAT_CSV,
    FORMAT_TSV,
    FORMAT_JSONL,
    FORMAT_HOSTS,
};

struct format {
    enum format_name name;
    bool exact; /* keys are bytes, and have no other forms */
    bool nul;   /* raw bytes up to each NUL */
    const char *columns[FORMAT_MOST_COLUMNS];
    size_t column_count;
    const char *delimiter; /* one character; NULL if not given */
    bool records;          /* each key's record goes with it */
};

static inline bool format_has_columns(const struct format *format)
{
    return format->column_count || format->delimiter;
}

#endif
