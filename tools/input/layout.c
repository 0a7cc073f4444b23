#include "input/layout.h"

#include "common/message.h"
#include "common/parse.h"
#include "input/batch.h"

#include <stdarg.h>
#include <string.h>
#include <unicase.h>

#define DELIMITERS ",;\t"
#define DELIMITER_COUNT (sizeof DELIMITERS - 1)
#define COUNTED_WIDTHS 1024

/* How the sample reads with one delimiter. */
struct survey {
    char delimiter;
    size_t rows;
    size_t extent;      /* the greatest */
    size_t usual_width; /* the commonest above 1, or else 1 */
    size_t usual_rows;  /* of that width, if it is above 1 */
    size_t most_filled;
    char columns[512]; /* of the first row with that many filled */
    struct {
        uint64_t line; /* 0 if no row has the name */
        size_t column;
        size_t width;
        size_t filled;
        uint64_t rival_line; /* on which the name is in another column, and may be the header */
    } header;
};

static __attribute__((format(printf, 2, 3))) bool refuse(struct layout *layout, const char *format,
                                                         ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(layout->problem, sizeof layout->problem, format, arguments);
    va_end(arguments);
    return false;
}

static void list_columns(struct survey *survey, const struct row *row)
{
    size_t used = 0;
    for (size_t i = 0; i < row->extent; i++) {
        struct shmbloom_key cell = row_cell(row, i);
        cell = batch_trim(cell.data, cell.len);
        size_t room = sizeof survey->columns - used;
        size_t len = (size_t)snprintf(survey->columns + used, room, "%s%zu \"%s\"", i ? ", " : "",
                                      i + 1, shown_bytes(cell.data, cell.len).text);
        /* Leave out whole columns: a cut could fall within a character. */
        if (len + sizeof ", ..." > room) {
            memcpy(survey->columns + used, ", ...", sizeof ", ...");
            return;
        }
        used += len;
    }
}

/* 2 for the same text, 1 for the same but for case, or 0. */
static int likeness(struct shmbloom_key cell, struct shmbloom_key name)
{
    int order = 1;
    cell = batch_trim(cell.data, cell.len);
    if (cell.len == name.len && memcmp(cell.data, name.data, name.len) == 0)
        return 2;
    return u8_casecmp(cell.data, cell.len, name.data, name.len, NULL, UNINORM_NFD, &order) == 0 &&
           order == 0;
}

/* How many cells have the name, and the first of them. */
static size_t find_name(const struct row *row, const char *name, size_t *column)
{
    struct shmbloom_key wanted = batch_trim(name, strlen(name));
    int best = 1;
    size_t found = 0;
    for (size_t i = 0; i < row->extent; i++) {
        int like = likeness(row_cell(row, i), wanted);
        if (like > best)
            found = 0;
        if (like >= best && found++ == 0)
            *column = i;
        best = like > best ? like : best;
    }
    return found;
}

/* The name may also be in a title above the header, or be a value below it. */
static void consider_as_header(struct survey *survey, const struct row *row, const char *name)
{
    size_t column = 0;
    size_t found = find_name(row, name, &column);
    if (!found)
        return;
    bool fuller = row->filled > survey->header.filled;
    if (!survey->header.line || (fuller && row->width > survey->header.width)) {
        survey->header.line = row->line;
        survey->header.column = column;
        survey->header.width = row->width;
        survey->header.filled = row->filled;
        survey->header.rival_line = found > 1 ? row->line : 0;
    } else if (column != survey->header.column && (fuller || row->after_blank)) {
        survey->header.rival_line = row->line;
    }
}

static void count_width(struct survey *survey, size_t rows_of_width[COUNTED_WIDTHS], size_t width)
{
    size_t *rows = &rows_of_width[width % COUNTED_WIDTHS];
    survey->rows++;
    if (width > 1 && ++*rows >= survey->usual_rows) {
        survey->usual_rows = *rows;
        survey->usual_width = width;
    }
}

static bool take_survey(struct survey *survey, const struct layout_question *question,
                        char delimiter, const char *name)
{
    *survey = (struct survey){.delimiter = delimiter, .usual_width = 1};
    size_t rows_of_width[COUNTED_WIDTHS] = {0};
    struct rows *rows = rows_new(delimiter);
    if (!rows)
        return false;
    const struct row *row = &rows->row;
    for (size_t i = 0; i < question->line_count; i++) {
        const struct sample_line *line = &question->lines[i];
        enum rows_result result = rows_take_line(rows, line->text, line->len, line->number);
        if (result == ROWS_MORE)
            continue;
        /* A row that breaks off still shows that the delimiter splits it. */
        count_width(survey, rows_of_width, row->width + (result != ROWS_ROW));
        if (result != ROWS_ROW)
            break;
        if (row->extent > survey->extent)
            survey->extent = row->extent;
        if (row->filled > survey->most_filled) {
            survey->most_filled = row->filled;
            list_columns(survey, row);
        }
        if (name)
            consider_as_header(survey, row, name);
    }
    rows_free(rows);
    return true;
}

/* How well a delimiter explains the sample: by the header that it finds, then by even rows. */
static size_t merit(const struct survey *survey, const struct layout_question *question)
{
    size_t by_header = !survey->header.line ? 0 : survey->header.width > 1 ? 2 : 1;
    size_t by_rows = by_header == 1 ? 0 : survey->usual_rows;
    return by_header * (question->line_count + 1) + by_rows;
}

static bool refuse_delimiter(struct layout *layout)
{
    return refuse(layout, "it is not clear what separates the columns.\n"
                          "Say so with --delimiter , or --delimiter ';' or --delimiter tab.");
}

/* Where the delimiter finds the name among several columns, if it does. */
static uint64_t wide_header_line(const struct survey *survey)
{
    return survey->header.width > 1 ? survey->header.line : UINT64_MAX;
}

static bool by_name(struct layout *layout, const struct survey *survey, const char *name)
{
    if (!survey->header.line)
        return refuse(layout,
                      "no column is named \"%s\"; the columns are %s.\n"
                      "Give --column one of those names, or a number.",
                      shown(name).text, survey->columns);
    if (survey->header.rival_line)
        return refuse(layout,
                      "more than one column may be \"%s\": see line %zu.\n"
                      "Give --column its number instead.",
                      shown(name).text, (size_t)survey->header.rival_line);
    layout->column = survey->header.column;
    layout->width = survey->header.width;
    layout->header_line = survey->header.line;
    return true;
}

static bool by_number(struct layout *layout, const struct survey *survey, uint64_t number,
                      bool delimiter_is_clear)
{
    if (!number && survey->extent > 1)
        return refuse(layout,
                      "it has several columns: %s.\n"
                      "Choose one with --column NAME or --column N.",
                      survey->columns);
    if (!delimiter_is_clear)
        return refuse_delimiter(layout);
    if (number > survey->usual_width)
        return refuse(layout, "there is no column %zu; the columns are %s.", (size_t)number,
                      survey->columns);
    layout->column = number ? number - 1 : 0;
    layout->width = number ? survey->usual_width : 1;
    return true;
}

bool layout_find(struct layout *layout, const struct layout_question *question)
{
    *layout = (struct layout){.delimiter = question->usual_delimiter, .width = 1};
    uint64_t number = 0;
    const char *name = question->column;
    if (name && parse_unsigned(name, 10, &number))
        name = NULL;

    struct survey best;
    struct survey other;
    char first = (char)(question->delimiter ? question->delimiter : question->usual_delimiter);
    if (!take_survey(&best, question, first, name))
        return refuse(layout, "out of memory.");
    bool tied = false;
    uint64_t earliest_header = wide_header_line(&best);
    for (size_t i = 0; !question->delimiter && i < DELIMITER_COUNT; i++) {
        if (DELIMITERS[i] == first)
            continue;
        if (!take_survey(&other, question, DELIMITERS[i], name))
            return refuse(layout, "out of memory.");
        if (wide_header_line(&other) < earliest_header)
            earliest_header = wide_header_line(&other);
        if (merit(&other, question) >= merit(&best, question))
            tied = merit(&other, question) == merit(&best, question);
        if (merit(&other, question) > merit(&best, question))
            best = other;
    }
    layout->delimiter = best.delimiter;
    if (best.rows == 0)
        return true;
    /* Below another delimiter's header, this one's may be only the text of a cell. */
    if (earliest_header < wide_header_line(&best))
        return refuse_delimiter(layout);
    if (name)
        return by_name(layout, &best, name);
    /* In a .tsv file, commas in every row are no rival to the tabs. */
    tied &= !(best.delimiter == '\t' && first == '\t');
    return by_number(layout, &best, number,
                     question->delimiter || best.usual_rows == 0 ||
                         (!tied && 2 * best.usual_rows >= best.rows));
}
