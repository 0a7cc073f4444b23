#include "input/table.h"

#include "common/message.h"
#include "input/layout.h"

#include <inttypes.h>
#include <string.h>

#define SAMPLE_LINES 400
#define SAMPLE_BYTES ((size_t)4 << 20)
#define ARENA_BYTES (2 * BATCH_LONGEST_KEY)

struct table {
    struct table_options options;
    struct sink *sink;
    struct sample_line sample[SAMPLE_LINES];
    size_t sample_count;
    size_t sample_bytes;
    struct layout layout;
    struct rows *rows; /* NULL until the layout is known */
    bool in_body;      /* a row as wide as the table has been seen */
    size_t arena_used;
    char arena[ARENA_BYTES]; /* the keys that the sink holds */
};

struct table *table_new(const struct table_options *options, struct sink *sink)
{
    struct table *table = calloc(1, sizeof *table);
    if (table) {
        table->options = *options;
        table->sink = sink;
    }
    return table;
}

void table_free(struct table *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < table->sample_count; i++)
        free(table->sample[i].text);
    rows_free(table->rows);
    free(table);
}

static bool refuse_row(const struct table *table, const char *problem)
{
    return complain("%s: line %" PRIu64 ": %s", table->options.label, table->rows->row.line,
                    problem);
}

/* Such as 1.23457E+15, which is all that a spreadsheet keeps of a long number. */
static bool is_rounded_number(struct shmbloom_key cell)
{
    const char *text = cell.data;
    if (cell.len < 5 || memcmp(text + cell.len - 4, "E+", 2) != 0)
        return false;
    for (size_t i = 0; i < cell.len; i++) {
        bool digit = text[i] >= '0' && text[i] <= '9';
        bool point = i == 1 && (text[i] == '.' || text[i] == ',');
        if (!digit && !point && i != cell.len - 4 && i != cell.len - 3)
            return false;
    }
    return true;
}

static bool put_key(struct table *table, struct shmbloom_key cell)
{
    if (cell.len > BATCH_LONGEST_KEY)
        return refuse_row(table, "the key is longer than 1 MiB.");
    if (!table->options.exact && is_rounded_number(cell))
        return complain("%s: line %" PRIu64 ": %s looks like a long number that a spreadsheet "
                        "rounded.\nExport the column as text or, if this is the key, use --exact.",
                        table->options.label, table->rows->row.line,
                        shown_bytes(cell.data, cell.len).text);
    if (cell.len > ARENA_BYTES - table->arena_used) {
        if (!sink_flush(table->sink))
            return false;
        table->arena_used = 0;
    }
    char *copy = memcpy(table->arena + table->arena_used, cell.data, cell.len);
    table->arena_used += cell.len;
    return table->options.exact ? sink_put_exact(table->sink, copy, cell.len)
                                : sink_put_text(table->sink, copy, cell.len);
}

static bool take_row(struct table *table, const struct row *row)
{
    const struct layout *layout = &table->layout;
    table->in_body |= row->width >= layout->width && row->line >= layout->header_line;
    if (row->line <= layout->header_line)
        return true;
    if (row->extent > layout->width)
        return refuse_row(table, "the row has more columns than the table, so its key is not "
                                 "certain.\nQuote the cells that contain the delimiter, or name "
                                 "the right one with --delimiter.");
    if (row->width > layout->column)
        return put_key(table, row_cell(row, layout->column));
    return !table->in_body ||
           refuse_row(table, "the row ends before the key's column.\n"
                             "Remove it if it is a footer; otherwise the file is cut short.");
}

static bool parse_line(struct table *table, const char *line, size_t len, uint64_t number)
{
    switch (rows_take_line(table->rows, line, len, number)) {
    case ROWS_MORE:
        return true;
    case ROWS_ROW:
        return take_row(table, &table->rows->row);
    case ROWS_BAD_QUOTE:
        return refuse_row(table, "text follows a cell's closing quote.\n"
                                 "Within quotes, write a quote as two: \"\".");
    default:
        return refuse_row(table, "the row has over 16 MiB or 16,384 cells.\n"
                                 "Look for a quote that is not closed.");
    }
}

static bool find_layout(struct table *table)
{
    return layout_find(&table->layout, &(struct layout_question){
                                           .lines = table->sample,
                                           .line_count = table->sample_count,
                                           .column = table->options.column,
                                           .delimiter = table->options.delimiter,
                                           .usual_delimiter = table->options.usual_delimiter,
                                       });
}

static bool release_sample(struct table *table)
{
    if (!find_layout(table))
        return complain("%s: %s", table->options.label, table->layout.problem);
    if (!(table->rows = rows_new(table->layout.delimiter)))
        return complain("out of memory.");
    for (const struct sample_line *line = table->sample; line < table->sample + table->sample_count;
         line++)
        if (!parse_line(table, line->text, line->len, line->number))
            return false;
    return true;
}

bool table_take_line(struct table *table, const char *line, size_t len, uint64_t number)
{
    if (table->rows)
        return parse_line(table, line, len, number);
    /* Excel's way to name the delimiter. */
    if (number == 1 && len == sizeof "sep=;" && memcmp(line, "sep=", 4) == 0) {
        if (!table->options.delimiter)
            table->options.delimiter = line[4];
        return true;
    }
    char *copy = malloc(len);
    if (!copy)
        return complain("out of memory.");
    table->sample[table->sample_count++] =
        (struct sample_line){memcpy(copy, line, len), len, number};
    table->sample_bytes += len;
    return (table->sample_count < SAMPLE_LINES && table->sample_bytes < SAMPLE_BYTES) ||
           release_sample(table);
}

bool table_pause(struct table *table)
{
    if (table->rows || !find_layout(table))
        return true;
    /* So far there may be only a title, which looks like a table of one column. */
    return (table->layout.width == 1 && !table->layout.header_line) || release_sample(table);
}

bool table_finish(struct table *table)
{
    if (!table->rows && !release_sample(table))
        return false;
    return !table->rows->open || refuse_row(table, "a quote opens here and is never closed.\n"
                                                   "Close it; or the file is cut short.");
}
