#include "input/reader.h"

#include "input/rows.h"
#include "input/scan.h"
#include "input/table.h"

#include <inttypes.h>
#include <string.h>
#include <unistr.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MARK_BYTES (sizeof BYTE_ORDER_MARK - 1)

struct reader {
    struct input *input;
    struct reader_options options;
    struct sink *sink;
    struct table *table; /* NULL for a key on each line */
    bool is_text;
    char terminators[2];
    size_t longest_line;
    uint64_t lines; /* complete so far */
    bool after_cr;  /* the last of them ended in CR, so an LF now belongs to it */
    size_t held;    /* bytes of an incomplete line, at the start of `buffer` */
    bool held_ascii;
    uint32_t ends[INPUT_READ_BYTES + SCAN_SLACK]; /* offsets from the end of those bytes */
    char buffer[];
};

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = path ? strrchr(path, '.') : NULL;
    return dot && strcasecmp(dot, extension) == 0;
}

static bool refuse_line(const struct reader *reader, uint64_t number, const char *problem)
{
    return complain("%s: line %" PRIu64 ": %s", reader->input->label.text, number, problem);
}

static bool refuse_long_line(const struct reader *reader, uint64_t number)
{
    return refuse_line(reader, number,
                       reader->table ? "the row is longer than 16 MiB."
                                     : "the key is longer than 1 MiB.\n"
                                       "Give one key on each line, or use -0 for NULs between.");
}

/* Count a line, unless it is only the LF of a CRLF. */
static void count_line(struct reader *reader, const char *line, size_t len)
{
    reader->lines += !(reader->after_cr && len == 0 && *line == '\n');
    reader->after_cr = line[len] == '\r';
}

static bool check_text(struct reader *reader, size_t len)
{
    const char *text = reader->buffer;
    const char *bad = (const char *)u8_check((const uint8_t *)text, len);
    const char *nul = memchr(text, '\0', bad ? (size_t)(bad - text) : len);
    if (!bad && !nul)
        return true;
    for (const char *at = text; at < (nul ? nul : bad); at++) {
        reader->lines += *at == '\r' || (*at == '\n' && !reader->after_cr);
        reader->after_cr = *at == '\r';
    }
    return refuse_line(reader, reader->lines + 1,
                       nul ? "there is a NUL byte, so this is not UTF-8 text.\n"
                             "Use --encoding UTF-16LE if Windows saved it, -0 if NULs separate the "
                             "keys, or --exact for raw bytes."
                           : "this is not UTF-8 text.\n"
                             "Name its encoding (--encoding UTF-16, --encoding windows-1252), or "
                             "use --exact or -0 for raw bytes.");
}

/* Any line. line[len] is its terminator. */
static bool take_line(struct reader *reader, const char *line, size_t len)
{
    count_line(reader, line, len);
    if (reader->lines == 1 && (reader->is_text || reader->table) && len >= MARK_BYTES &&
        memcmp(line, BYTE_ORDER_MARK, MARK_BYTES) == 0) {
        line += MARK_BYTES;
        len -= MARK_BYTES;
    }
    if (len > reader->longest_line)
        return refuse_long_line(reader, reader->lines);
    if (reader->table)
        return table_take_line(reader->table, line, len + 1, reader->lines);
    return reader->is_text ? sink_put_text(reader->sink, line, len)
                           : sink_put_exact(reader->sink, line, len);
}

/* The usual lines, which are keys as they stand: put those from `index` on, while the batch has
 * room to spare, and return the index of the first that is left. `index` is above 0. */
static size_t take_plain_lines(struct reader *reader, size_t index, size_t count)
{
    struct batch *batch = &reader->sink->batch;
    struct shmbloom_key *to = batch->keys + batch->count;
    struct shmbloom_key *full = batch->keys + BATCH_KEYS - 1;
    const char *text = reader->buffer + reader->held;
    const char *line = text + reader->ends[index - 1] + 1;
    for (; index < count && to < full; index++) {
        const char *end = text + reader->ends[index];
        if (__builtin_expect((signed char)*line > ' ' && (signed char)end[-1] > ' ' && end > line,
                             1))
            *to++ = (struct shmbloom_key){line, (size_t)(end - line)};
        else if (end != line || *end != '\n' || end[-1] != '\r')
            break;
        line = end + 1;
    }
    size_t taken = (size_t)(to - batch->keys) - batch->count;
    batch->count += taken;
    reader->lines += taken;
    reader->after_cr = line[-1] == '\r';
    return index;
}

static bool take_lines(struct reader *reader, size_t count)
{
    for (size_t index = 0; index < count;) {
        size_t start = index ? reader->held + reader->ends[index - 1] + 1 : 0;
        if (!take_line(reader, reader->buffer + start, reader->held + reader->ends[index] - start))
            return false;
        index++;
        if (!reader->table)
            index = take_plain_lines(reader, index, count);
    }
    return sink_flush(reader->sink);
}

/* `len` new bytes follow those that are held. */
static bool take_bytes(struct reader *reader, size_t len)
{
    struct scan scan = scan_ends(reader->buffer + reader->held, (uint32_t)len,
                                 reader->terminators[0], reader->terminators[1], reader->ends);
    size_t whole = scan.count ? reader->held + reader->ends[scan.count - 1] + 1 : 0;
    if (whole) {
        bool is_unicode = reader->is_text && !(scan.ascii && reader->held_ascii);
        if (is_unicode && !check_text(reader, whole))
            return false;
        /* A table may hold lines back, past the end of the bytes that showed this. */
        reader->sink->may_compose = is_unicode || (reader->table && reader->sink->may_compose);
        if (!take_lines(reader, scan.count))
            return false;
        reader->held_ascii = true;
    }
    reader->held_ascii &= scan.ascii;
    reader->held += len - whole;
    memmove(reader->buffer, reader->buffer + whole, reader->held);
    return reader->held <= reader->longest_line + MARK_BYTES ||
           refuse_long_line(reader, reader->lines + 1);
}

static bool finish(struct reader *reader)
{
    if (reader->held) {
        if (reader->is_text && !check_text(reader, reader->held))
            return false;
        if (reader->options.whole_lines && !reader->input->is_file)
            return refuse_line(reader, reader->lines + 1,
                               "it ends in mid-line, so the source seems cut short.\n"
                               "If it is whole, end its last key like the others.");
        reader->buffer[reader->held] = reader->terminators[0];
        if (!take_bytes(reader, 1))
            return false;
    }
    return (!reader->table || table_finish(reader->table)) && sink_flush(reader->sink);
}

static bool read_all(struct reader *reader)
{
    for (;;) {
        ssize_t got = input_read(reader->input, reader->buffer + reader->held);
        if (got == 0)
            return finish(reader);
        if (got == INPUT_UNDECODABLE)
            return refuse_line(reader, reader->lines + 1,
                               "this is not text in the encoding that --encoding names.");
        if (got == INPUT_FAILED || (got > 0 && !take_bytes(reader, (size_t)got)))
            return false;
        if (got == INPUT_IDLE && reader->table &&
            !(table_pause(reader->table) && sink_flush(reader->sink)))
            return false;
        progress_update(&reader->options.progress, reader->input, reader->sink->keys);
    }
}

bool reader_run(struct input *input, const struct reader_options *options, struct sink *sink)
{
    bool is_text = !options->exact && !options->nul;
    bool is_tsv = has_extension(input->options.path, ".tsv");
    bool is_table = options->column || options->delimiter ||
                    (is_text && (is_tsv || has_extension(input->options.path, ".csv")));
    size_t longest_line = is_table ? ROWS_MOST_BYTES : BATCH_LONGEST_KEY;
    struct reader *reader =
        calloc(1, sizeof *reader + longest_line + MARK_BYTES + INPUT_READ_BYTES);
    if (!reader)
        return complain("out of memory.");
    reader->input = input;
    reader->options = *options;
    reader->sink = sink;
    reader->is_text = is_text;
    reader->terminators[0] = options->nul ? '\0' : '\n';
    reader->terminators[1] = (char)(is_text || is_table ? '\r' : reader->terminators[0]);
    reader->longest_line = longest_line;
    reader->held_ascii = true;
    sink->batch.from_lines = !is_table;
    if (is_table)
        reader->table = table_new(&(struct table_options){input->label.text, options->column,
                                                          options->delimiter, is_tsv ? '\t' : ',',
                                                          options->exact},
                                  sink);

    bool ok = is_table && !reader->table ? complain("out of memory.")
                                         : input_start(input) && read_all(reader);
    message_status("");
    sink->may_compose = false;
    table_free(reader->table);
    free(reader);
    return ok;
}
