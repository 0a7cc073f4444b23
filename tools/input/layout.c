#include "input/layout.h"

#include "common/message.h"
#include "common/parse.h"
#include "input/spelling.h"

#include <stdarg.h>
#include <string.h>
#include <unicase.h>

static const char *const delimiters[] = {",", ";", "\t", "|"};
#define DELIMITER_COUNT (sizeof delimiters / sizeof *delimiters)
#define COUNTED_WIDTHS 1024

struct question {
    const struct sample *sample;
    const struct format *format;
    size_t first_line; /* of the sample's, after any that names the delimiter */
    const char *names[FORMAT_MOST_COLUMNS]; /* NULL for a column that is given by its number */
    uint64_t numbers[FORMAT_MOST_COLUMNS];
    const char *first_name; /* which finds the header; may be NULL */
};

/* How the sample reads with one delimiter. */
struct survey {
    struct dialect dialect;
    size_t rows;
    size_t split_rows;
    size_t extent;      /* the greatest */
    size_t usual_width; /* the commonest above 1, or else 1 */
    size_t usual_rows;  /* of that width, if it is above 1 */
    size_t most_filled;
    char columns[512]; /* of the first row with that many filled */
    struct {
        uint64_t line; /* 0 if no row has the name */
        size_t column;
        size_t columns[FORMAT_MOST_COLUMNS]; /* of each name */
        size_t found[FORMAT_MOST_COLUMNS];   /* how often it is there */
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

/* A cell without its spaces, or the quotes that remain where they may be part of the text. */
static struct shmbloom_key name_in(struct shmbloom_key cell)
{
    cell = spelling_trim(cell);
    return spelling_is_quoted(cell)
               ? spelling_trim((struct shmbloom_key){(const char *)cell.data + 1, cell.len - 2})
               : cell;
}

static void list_columns(struct survey *survey, const struct row *row)
{
    size_t used = 0;
    for (size_t i = 0; i < row->extent; i++) {
        struct shmbloom_key cell = name_in(row_cell(row, i));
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
    cell = name_in(cell);
    if (cell.len == name.len && memcmp(cell.data, name.data, name.len) == 0)
        return 2;
    return u8_casecmp(cell.data, cell.len, name.data, name.len, NULL, UNINORM_NFD, &order) == 0 &&
           order == 0;
}

/* How many cells have the name, and the first of them. */
static size_t find_name(const struct row *row, const char *name, size_t *column)
{
    struct shmbloom_key wanted = name_in((struct shmbloom_key){name, strlen(name)});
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
static void consider_as_header(struct survey *survey, const struct row *row,
                               const struct question *question)
{
    size_t column = 0;
    size_t found = find_name(row, question->first_name, &column);
    if (!found)
        return;
    bool fuller = row->filled > survey->header.filled;
    if (!survey->header.line || (fuller && row->width > survey->header.width)) {
        survey->header.line = row->line;
        survey->header.column = column;
        survey->header.width = row->width;
        survey->header.filled = row->filled;
        survey->header.rival_line = 0;
        for (size_t i = 0; i < question->format->column_count; i++)
            if (question->names[i])
                survey->header.found[i] =
                    find_name(row, question->names[i], &survey->header.columns[i]);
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

static void count_row(struct survey *survey, const struct row *row)
{
    /* A tab before or after a lone value is only padding. */
    survey->split_rows += (*survey->dialect.delimiter == '\t' ? row->filled : row->width) > 1;
    if (row->extent > survey->extent)
        survey->extent = row->extent;
    if (row->filled > survey->most_filled) {
        survey->most_filled = row->filled;
        list_columns(survey, row);
    }
}

static bool take_survey(struct survey *survey, const struct question *question,
                        const char *delimiter)
{
    *survey = (struct survey){rows_dialect(question->format->name, delimiter), .usual_width = 1};
    size_t rows_of_width[COUNTED_WIDTHS] = {0};
    struct rows *rows = rows_new(survey->dialect);
    if (!rows)
        return false;
    const struct row *row = &rows->row;
    for (size_t i = question->first_line; i < question->sample->count; i++) {
        enum rows_result result = rows_take_line(rows, question->sample->lines[i]);
        if (result == ROWS_MORE || (result == ROWS_ROW && !row->filled))
            continue;
        if (result != ROWS_ROW) {
            /* A row that breaks off still shows that the delimiter splits it. */
            count_width(survey, rows_of_width, row->width + 1);
            survey->split_rows += row->width > 0;
            break;
        }
        if (question->first_name)
            consider_as_header(survey, row, question);
        if (!row_is_note(row) || survey->header.line == row->line) {
            count_width(survey, rows_of_width, row->width);
            count_row(survey, row);
        }
    }
    rows_free(rows);
    return true;
}

static bool has_byte(const struct sample *sample, char byte)
{
    for (size_t i = 0; i < sample->count; i++)
        if (memchr(sample->lines[i].text, byte, sample->lines[i].len))
            return true;
    return false;
}

static bool splits_most(const struct survey *survey)
{
    return 2 * survey->split_rows > survey->rows;
}

/* How well a delimiter explains the sample: by the header that it finds, then by even rows. */
static size_t merit(const struct survey *survey, const struct question *question)
{
    size_t by_header = !survey->header.line ? 0 : survey->header.width > 1 ? 2 : 1;
    bool has_one_column =
        by_header == 1 || (!question->format->column_count && !splits_most(survey));
    return by_header * (SAMPLE_LINES + 1) + (has_one_column ? 0 : survey->usual_rows);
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

static bool by_name(struct layout *layout, const struct survey *survey,
                    const struct question *question, size_t index)
{
    const char *name = question->names[index];
    if (!survey->most_filled)
        return refuse(layout, "its first row cannot be split, since a quote in it is misplaced.\n"
                              "If a quote is just a character here, give --format tsv and the "
                              "--delimiter.");
    if (!survey->header.found[index])
        return refuse(layout,
                      "no column is named \"%s\"; the columns are %s.\n"
                      "Give --column one of those names, or a number%s.",
                      shown(survey->header.line ? name : question->first_name).text,
                      survey->columns,
                      splits_most(survey) ? "" : "; or say what separates them with --delimiter");
    uint64_t rival =
        survey->header.found[index] > 1 ? survey->header.line : survey->header.rival_line;
    if (rival)
        return refuse(layout,
                      "more than one column may be \"%s\": see line %zu.\n"
                      "Give --column its number instead.",
                      shown(name).text, (size_t)rival);
    layout->columns[index] = survey->header.columns[index];
    return true;
}

static bool by_number(struct layout *layout, const struct survey *survey,
                      const struct question *question, size_t index)
{
    uint64_t number = question->numbers[index];
    if (!question->first_name && !survey->usual_rows)
        return refuse(layout,
                      "--column splits nothing: the only column is %s.\n"
                      "Say what separates the columns, as in --delimiter : or --delimiter ' '. If "
                      "there is only one, leave out --column.",
                      survey->columns);
    if (number > (survey->dialect.splits_words ? survey->extent : layout->width))
        return refuse(layout, "there is no column %zu; the columns are %s.", (size_t)number,
                      survey->columns);
    layout->columns[index] = number - 1;
    return true;
}

static bool refuse_columns(struct layout *layout, const struct survey *survey)
{
    return refuse(
        layout, "it has several columns: %s.\nChoose one with --column NAME or --column N%s",
        survey->columns, survey->rows > 1 ? "" : ", or put each key on a line of its own");
}

static bool find_columns(struct layout *layout, const struct survey *survey,
                         const struct question *question)
{
    size_t count = question->format->column_count;
    if (!count && survey->extent > 1) {
        refuse_columns(layout, survey);
        strncat(layout->problem, ".", sizeof layout->problem - strlen(layout->problem) - 1);
        return false;
    }
    layout->has_names = survey->header.line;
    layout->header_line = layout->has_names ? survey->header.line : layout->header_line;
    layout->width = layout->has_names ? survey->header.width : count ? survey->usual_width : 1;
    for (size_t i = 0; i < count; i++) {
        if (!(question->names[i] ? by_name : by_number)(layout, survey, question, i))
            return false;
        if (layout->columns[i] > layout->last_column)
            layout->last_column = layout->columns[i];
    }
    return true;
}

/* Survey the sample with each likely delimiter, and keep the best. */
static bool find_delimiter(struct layout *layout, struct survey *best,
                           const struct question *question)
{
    struct survey other;
    bool tied = false;
    if (!take_survey(best, question, delimiters[0]))
        return refuse(layout, "out of memory.");
    uint64_t earliest_header = wide_header_line(best);
    for (size_t i = 1; i < DELIMITER_COUNT; i++) {
        if (!has_byte(question->sample, *delimiters[i]))
            continue;
        if (!take_survey(&other, question, delimiters[i]))
            return refuse(layout, "out of memory.");
        if (wide_header_line(&other) < earliest_header)
            earliest_header = wide_header_line(&other);
        if (merit(&other, question) >= merit(best, question))
            tied = merit(&other, question) == merit(best, question);
        if (merit(&other, question) > merit(best, question))
            *best = other;
    }
    /* Below another delimiter's header, this one's may be only the text of a cell. */
    if (earliest_header < wide_header_line(best))
        return refuse_delimiter(layout);
    bool goes_by_numbers = question->format->column_count && !question->first_name;
    return !goes_by_numbers || !best->usual_rows || (!tied && 2 * best->usual_rows >= best->rows) ||
           refuse_delimiter(layout);
}

static struct question ask(const struct sample *sample, const struct format *format)
{
    struct question question = {sample, format};
    for (size_t i = format->column_count; i--;)
        if (!parse_unsigned(format->columns[i], 10, &question.numbers[i]))
            question.first_name = question.names[i] = format->columns[i];
    return question;
}

bool layout_find(struct layout *layout, const struct sample *sample, const struct format *format)
{
    *layout = (struct layout){.column_count = format->column_count ? format->column_count : 1,
                              .width = 1};
    struct question question = ask(sample, format);
    const char *delimiter = format->delimiter            ? format->delimiter
                            : format->name == FORMAT_TSV ? "\t"
                                                         : NULL;
    /* Excel's way to name the delimiter. */
    const struct line *first = sample->lines;
    char named[2] = "";
    if (format->name != FORMAT_TSV && sample->count && first->len == strlen("sep=;") &&
        memcmp(first->text, "sep=", 4) == 0 && first->text[4] != '"' &&
        (signed char)first->text[4] > 0) {
        named[0] = first->text[4];
        delimiter = delimiter ? delimiter : named;
        layout->header_line = question.first_line = 1;
    }
    struct survey survey;
    if (delimiter && !take_survey(&survey, &question, delimiter))
        return refuse(layout, "out of memory.");
    if (!delimiter && !find_delimiter(layout, &survey, &question))
        return false;
    layout->dialect = survey.dialect;
    return !survey.rows || find_columns(layout, &survey, &question);
}

bool layout_is_list(struct layout *layout, const struct sample *sample)
{
    struct question question = {sample, &(struct format){FORMAT_NOT_GIVEN}};
    struct survey best = {0};
    struct survey other;
    for (size_t i = 0; i < DELIMITER_COUNT; i++) {
        if (!has_byte(sample, *delimiters[i]))
            continue;
        if (!take_survey(&other, &question, delimiters[i]))
            return refuse(layout, "out of memory");
        if (splits_most(&other) && other.usual_rows > best.usual_rows)
            best = other;
    }
    return !best.usual_rows || refuse_columns(layout, &best);
}
