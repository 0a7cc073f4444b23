#include "options/reading.h"

#include "common/parse.h"
#include "options/options.h"

#include <string.h>

static bool set_column(struct options *options, const char *text)
{
    uint64_t number;
    options->reader.column = text;
    return *text && (!parse_unsigned(text, 10, &number) || number > 0);
}

static bool set_delimiter(struct options *options, const char *text)
{
    if (strcmp(text, "tab") == 0 || strcmp(text, "\\t") == 0)
        text = "\t";
    options->reader.delimiter = *text;
    return strlen(text) == 1 && !strchr("\" \r\n", *text);
}

static bool set_only(struct options *options, const char *text)
{
    options->printing.only = strcmp(text, "absent") == 0 ? ONLY_ABSENT : ONLY_MAYBE;
    return options->printing.only == ONLY_ABSENT || strcmp(text, "maybe") == 0;
}

static const struct option rows[] = {
    {TAKES_INPUT, 0, "from", "FILE", "read keys from FILE, or standard input for -",
     AT(input.path)},
    {TAKES_INPUT, 0, "column", "NAME|N", "read this column of CSV or TSV", set_column,
     "a column's name, or its number from 1"},
    {TAKES_INPUT, 0, "delimiter", "CHAR",
     "what separates columns (default: comma, semicolon or tab)", set_delimiter,
     "one character, or tab"},
    {TAKES_INPUT, 0, "encoding", "NAME", "the input's encoding (default: UTF-8)",
     AT(input.encoding)},
    {TAKES_INPUT, 0, "exact", NULL, "keys are the raw bytes up to each newline", AT(reader.exact)},
    {TAKES_INPUT, '0', "null", NULL, "keys, read and printed, end with NUL", AT(reader.nul)},
    {TAKES_ADD, 0, "print-new", NULL, "print each key that was new", AT(printing.print_new)},
    {TAKES_CHECK, 0, "only", "maybe|absent", "print just these keys; maybe includes unknown",
     set_only, "maybe or absent"},
    {TAKES_CHECK, 0, "count", NULL, "print only how many keys may be present, or match --only",
     AT(printing.count)},
};

const struct option *const reading_options = rows;
const size_t reading_option_count = sizeof rows / sizeof rows[0];

bool reading_settle(struct options *options)
{
    const struct reader_options *reader = &options->reader;
    if (reader->nul && (reader->column || reader->delimiter))
        return complain("-0 does not go with --column or --delimiter.");
    return true;
}
