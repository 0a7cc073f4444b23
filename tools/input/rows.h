/* Lines of CSV to rows of cells, through libcsv. Cells keep their spaces. */
#ifndef KEYS_ROWS_H
#define KEYS_ROWS_H

#include "input/batch.h"

#include <csv.h>

#define ROWS_MOST_BYTES (16 * BATCH_LONGEST_KEY)
#define ROWS_MOST_CELLS 16384 /* as many as a spreadsheet has */

struct row {
    uint64_t line;    /* on which it starts */
    bool after_blank; /* a blank line or row came just before */
    size_t width;     /* cells */
    size_t filled;    /* cells that are not blank */
    size_t extent;    /* cells up to the last that is not blank */
    char *text;
    uint32_t ends[ROWS_MOST_CELLS];
};

enum rows_result {
    ROWS_MORE, /* no row yet: the line was blank, or ends within quotes */
    ROWS_ROW,  /* `row` is complete, until the next call */
    ROWS_BAD_QUOTE,
    ROWS_TOO_LARGE,
};

struct rows {
    struct csv_parser parser;
    struct row row;
    size_t row_bytes;
    bool open; /* a row has begun and not ended */
    bool too_large;
    bool blank_before;
};

/* NULL if there is no memory. */
struct rows *rows_new(char delimiter);
void rows_free(struct rows *rows);

/* Take one line, with its line ending. */
enum rows_result rows_take_line(struct rows *rows, const char *line, size_t len, uint64_t number);

struct shmbloom_key row_cell(const struct row *row, size_t index);

#endif
