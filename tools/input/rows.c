#include "input/rows.h"

#include <string.h>

struct rows *rows_new(char delimiter)
{
    struct rows *rows = calloc(1, sizeof *rows);
    if (rows && (rows->row.text = malloc(ROWS_MOST_BYTES))) {
        csv_init(&rows->parser, 0);
        csv_set_delim(&rows->parser, (unsigned char)delimiter);
        csv_set_blk_size(&rows->parser, 1 << 16);
        return rows;
    }
    free(rows);
    return NULL;
}

void rows_free(struct rows *rows)
{
    if (!rows)
        return;
    csv_free(&rows->parser);
    free(rows->row.text);
    free(rows);
}

struct shmbloom_key row_cell(const struct row *row, size_t index)
{
    uint32_t start = index ? row->ends[index - 1] : 0;
    return (struct shmbloom_key){row->text + start, row->ends[index] - start};
}

static void on_cell(void *text, size_t len, void *context)
{
    struct rows *rows = context;
    struct row *row = &rows->row;
    if (row->width == ROWS_MOST_CELLS) {
        rows->too_large = true;
        return;
    }
    uint32_t start = row->width ? row->ends[row->width - 1] : 0;
    memcpy(row->text + start, text, len);
    row->ends[row->width++] = start + (uint32_t)len;
    if (len && (*(signed char *)text > ' ' || batch_trim(text, len).len)) {
        row->filled++;
        row->extent = row->width;
    }
}

static void on_row_end(int terminator, void *context)
{
    (void)terminator;
    ((struct rows *)context)->open = false;
}

static int is_space(unsigned char byte)
{
    return byte == ' ';
}

static int is_nothing(unsigned char byte)
{
    (void)byte;
    return 0;
}

/* Strict within a quoted cell, where a stray quote could swallow rows; in any other, as in
 * 5" nail, a quote is just a character. */
static bool parse(struct rows *rows, const char *from, const char *to, bool trim)
{
    csv_set_opts(&rows->parser, rows->parser.quoted ? CSV_STRICT : 0);
    csv_set_space_func(&rows->parser, trim ? is_space : is_nothing);
    size_t len = (size_t)(to - from);
    return csv_parse(&rows->parser, from, len, on_cell, on_row_end, rows) == len;
}

/* Spaces belong to their cell, except beside a quote: there libcsv must skip them, or it would not
 * see that `a, "b,c"` has two cells. */
static bool parse_line(struct rows *rows, const char *at, const char *end)
{
    for (const char *quote; (quote = memchr(at, '"', (size_t)(end - at)));) {
        const char *before = quote;
        const char *after = quote + 1;
        while (before > at && before[-1] == ' ')
            before--;
        while (after < end && *after == ' ')
            after++;
        if (!parse(rows, at, before, false) || !parse(rows, before, after, true))
            return false;
        at = after;
    }
    return parse(rows, at, end, false);
}

enum rows_result rows_take_line(struct rows *rows, const char *line, size_t len, uint64_t number)
{
    struct row *row = &rows->row;
    if (!rows->open) {
        /* The second half of a CRLF comes as a line of its own, under the same number. */
        rows->blank_before |= len == 1 && number != row->line;
        if (len == 1)
            return ROWS_MORE;
        row->line = number;
        row->width = row->filled = row->extent = rows->row_bytes = 0;
        rows->open = true;
    }
    rows->row_bytes += len;
    if (rows->row_bytes > ROWS_MOST_BYTES)
        return ROWS_TOO_LARGE;
    if (!parse_line(rows, line, line + len))
        return ROWS_BAD_QUOTE;
    if (rows->too_large)
        return ROWS_TOO_LARGE;
    if (rows->open)
        return ROWS_MORE;
    row->after_blank = rows->blank_before;
    rows->blank_before = row->filled == 0;
    return row->filled ? ROWS_ROW : ROWS_MORE;
}
