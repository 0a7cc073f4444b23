#include "cli/output.h"

#include "common/human.h"
#include "common/stop.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A batch's output. stdio would take several times as long for each short key as all the rest of a
 * check, and could not tell how much of it was written. */
struct text {
    char *bytes;
    size_t len;
    size_t room;
    bool is_for_terminal;
    bool lacks_memory;
    size_t entries;
    size_t ends[2 * BATCH_KEYS + 1]; /* of each key or record, and a header */
};

static bool grow(struct text *text, size_t len)
{
    size_t room = 2 * (text->len + len) + (1 << 15);
    char *bytes = realloc(text->bytes, room);
    text->lacks_memory |= !bytes;
    if (bytes) {
        text->bytes = bytes;
        text->room = room;
    }
    return bytes;
}

static void put(struct text *text, const void *bytes, size_t len)
{
    if ((!text->bytes || len >= text->room - text->len) && !grow(text, len))
        return;
    memcpy(text->bytes + text->len, bytes, len);
    text->len += len;
}

static void put_escaped(struct text *text, struct shmbloom_key key)
{
    char *escaped = NULL;
    size_t len = 0;
    FILE *stream = open_memstream(&escaped, &len);
    if (stream)
        message_write_escaped(stream, key.data, key.len);
    if (stream && fclose(stream) == 0)
        put(text, escaped, len);
    else
        text->lacks_memory = true;
    free(escaped);
}

static size_t without_ending(const char *bytes, size_t len)
{
    while (len && (bytes[len - 1] == '\n' || bytes[len - 1] == '\r'))
        len--;
    return len;
}

static void put_record(struct text *text, struct shmbloom_key record)
{
    if (text->is_for_terminal) {
        put_escaped(text,
                    (struct shmbloom_key){record.data, without_ending(record.data, record.len)});
        put(text, "\n", 1);
    } else {
        put(text, record.data, record.len);
    }
    text->ends[text->entries++] = text->len;
}

static void put_records(struct text *text, const struct batch *batch,
                        const struct selection *selection)
{
    if (batch->header.len)
        put_record(text, batch->header);
    size_t keyless = selection->prints_keyless ? 0 : batch->keyless.count;
    for (size_t i = 0; i <= selection->count; i++) {
        while (keyless < batch->keyless.count && batch->keyless.index[keyless] == i)
            put_record(text, batch->keyless.keys[keyless++]);
        if (i < selection->count && selection->labels[selection->kinds[i]])
            put_record(text, batch->records[i]);
    }
}

static bool breaks_line(const struct format *format, struct shmbloom_key key)
{
    return !format->nul &&
           (memchr(key.data, '\n', key.len) || (!format->exact && memchr(key.data, '\r', key.len)));
}

struct label {
    char bytes[OUTPUT_LONGEST_LABEL];
    size_t len;
};

static void put_key(struct text *text, const struct label *label, struct shmbloom_key key,
                    char ending)
{
    size_t most = sizeof label->bytes + key.len + 1;
    if (most > text->room - text->len && !grow(text, most))
        return;
    char *to = text->bytes + text->len;
    text->len += label->len + key.len + 1;
    memcpy(to, label->bytes, sizeof label->bytes);
    *(char *)mempcpy(to + label->len, key.data, key.len) = ending;
}

static void put_keys(struct text *text, const struct format *format, const struct batch *batch,
                     const struct selection *selection)
{
    char ending = format->nul ? '\0' : '\n';
    struct label labels[OUTPUT_KINDS] = {0};
    for (size_t kind = 0; kind < OUTPUT_KINDS; kind++)
        if (selection->labels[kind]) {
            labels[kind].len = strnlen(selection->labels[kind], OUTPUT_LONGEST_LABEL);
            memcpy(labels[kind].bytes, selection->labels[kind], labels[kind].len);
        }
    const struct extras *written = &batch->aliases[ALIAS_WRITTEN];
    size_t alias = 0;
    for (size_t i = 0; i < selection->count; i++) {
        if (!selection->labels[selection->kinds[i]])
            continue;
        const struct label *label = &labels[selection->kinds[i]];
        while (alias < written->count && written->index[alias] < i)
            alias++;
        bool has_alias = alias < written->count && written->index[alias] == i;
        struct shmbloom_key key = has_alias ? written->keys[alias] : batch->keys[i];
        if (text->is_for_terminal || (!batch->from_lines && breaks_line(format, key))) {
            put(text, label->bytes, label->len);
            put_escaped(text, key);
            put(text, &ending, 1);
        } else {
            put_key(text, label, key, ending);
        }
        text->ends[text->entries++] = text->len;
    }
}

/* Returns how much was written. If that is not all, errno says why. */
static size_t write_out(const struct text *text)
{
    size_t done = 0;
    while (done < text->len) {
        struct pollfd output = {STDOUT_FILENO, POLLOUT, 0};
        if (stop_signal && poll(&output, 1, 0) <= 0) {
            errno = EINTR;
            break;
        }
        ssize_t written = write(STDOUT_FILENO, text->bytes + done, text->len - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&output, 1, -1);
        else if (errno != EINTR)
            break;
    }
    return done;
}

static void show_unwritten(const struct text *text, size_t written)
{
    size_t first = 0;
    while (text->ends[first] <= written)
        first++;
    complain("the filter has taken %s that could not be written, and will not call them new again. "
             "The rest of the input was not added.\nThey are:",
             human_many(text->entries - first, "line").text);
    bool is_terminal = isatty(STDERR_FILENO);
    for (size_t i = first; i < text->entries; i++) {
        const char *start = text->bytes + (i ? text->ends[i - 1] : 0);
        size_t len = (size_t)(text->bytes + text->ends[i] - start);
        if (is_terminal) {
            message_write_escaped(stderr, start, without_ending(start, len));
            fputc('\n', stderr);
        } else {
            fwrite(start, 1, len, stderr);
        }
    }
}

bool output_batch(const struct format *format, const struct batch *batch,
                  const struct selection *selection)
{
    static struct text text; /* which keeps its memory for the next batch */
    if (!text.bytes)
        text.is_for_terminal = isatty(STDOUT_FILENO);
    text.len = text.entries = 0;
    if (format->records)
        put_records(&text, batch, selection);
    else
        put_keys(&text, format, batch, selection);
    if (text.lacks_memory)
        return complain("out of memory, so up to %s were not printed.",
                        human_many(text.entries, "line").text);
    size_t written = write_out(&text);
    if (written == text.len)
        return true;
    complain("cannot write the output: %s.", strerror(errno));
    if (selection->is_only_chance)
        show_unwritten(&text, written);
    return false;
}

bool output_is_open(void)
{
    struct pollfd output = {STDOUT_FILENO, 0, 0};
    return poll(&output, 1, 0) <= 0 ||
           complain("the output was closed, so the rest of the input was not added.\n"
                    "The filter has taken every line that was written, read or not.");
}
