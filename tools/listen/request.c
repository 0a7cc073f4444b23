#include "listen/request.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_DIGITS 12
#define LONGEST_INLINE 65536
#define SHORTEST_BULK (sizeof "$0\r\n\r\n" - 1)

/* Read "<mark><digits>\r\n" at `*at`, and move past it. */
static enum request_state read_length(char mark, const char **at, const char *end, size_t *length)
{
    const char *next = *at;
    if (next == end)
        return REQUEST_PARTIAL;
    if (*next++ != mark)
        return REQUEST_BAD;
    const char *digits = next;
    size_t value = 0;
    for (; next < end && *next >= '0' && *next <= '9'; next++) {
        if (next - digits == MOST_DIGITS)
            return REQUEST_BAD;
        value = value * 10 + (size_t)(*next - '0');
    }
    if (end - next < 2)
        return REQUEST_PARTIAL;
    if (next == digits || next[0] != '\r' || next[1] != '\n')
        return REQUEST_BAD;
    *length = value;
    *at = next + 2;
    return REQUEST_WHOLE;
}

/* Read a bulk string at `*at`, and move past it. Its length is set as soon as it is known. */
static enum request_state read_bulk(const char **at, const char *end, struct shmbloom_key *bulk)
{
    const char *next = *at;
    enum request_state state = read_length('$', &next, end, &bulk->len);
    if (state != REQUEST_WHOLE)
        return state;
    bulk->data = next;
    if ((size_t)(end - next) < bulk->len + 2)
        return REQUEST_PARTIAL;
    if (next[bulk->len] != '\r' || next[bulk->len + 1] != '\n')
        return REQUEST_BAD;
    *at = next + bulk->len + 2;
    return REQUEST_WHOLE;
}

static enum request_state scan_array(struct request_scan *scan, const char *data, size_t len,
                                     size_t most_bytes)
{
    const char *at = data + scan->bytes;
    enum request_state state = REQUEST_WHOLE;
    if (!scan->bytes) {
        scan->problem = "invalid multibulk length";
        if ((state = read_length('*', &at, data + len, &scan->count)) != REQUEST_WHOLE)
            return state;
        if (scan->count > most_bytes / SHORTEST_BULK)
            return REQUEST_TOO_LARGE;
        scan->missing = scan->count;
    }
    scan->problem = "invalid bulk string";
    while (scan->missing && state == REQUEST_WHOLE) {
        struct shmbloom_key bulk = {0};
        state = read_bulk(&at, data + len, &bulk);
        if (bulk.data && (size_t)((const char *)bulk.data - data) + bulk.len + 2 > most_bytes)
            return REQUEST_TOO_LARGE;
        scan->missing -= state == REQUEST_WHOLE;
    }
    scan->bytes = (size_t)(at - data);
    return state;
}

static bool is_blank(char letter)
{
    return letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n';
}

/* `words` may be NULL, to count them. */
static size_t split_line(const char *line, size_t len, struct shmbloom_key *words)
{
    size_t count = 0;
    for (size_t at = 0; at < len; at++) {
        size_t start = at;
        while (at < len && !is_blank(line[at]))
            at++;
        if (at > start && words)
            words[count] = (struct shmbloom_key){line + start, at - start};
        count += at > start;
    }
    return count;
}

static enum request_state scan_line(struct request_scan *scan, const char *data, size_t len,
                                    size_t most_bytes)
{
    const char *newline = memchr(data + scan->bytes, '\n', len - scan->bytes);
    scan->bytes = newline ? (size_t)(newline + 1 - data) : len;
    if (scan->bytes > LONGEST_INLINE || scan->bytes > most_bytes)
        return REQUEST_TOO_LARGE;
    if (!newline)
        return REQUEST_PARTIAL;
    /* Redis takes quotes off. Keeping them would ask for another key. */
    scan->problem = "quotes are not supported in an inline request";
    if (memchr(data, '"', scan->bytes) || memchr(data, '\'', scan->bytes))
        return REQUEST_BAD;
    scan->count = split_line(data, scan->bytes, NULL);
    return REQUEST_WHOLE;
}

enum request_state request_scan(struct request_scan *scan, const char *data, size_t len,
                                size_t most_bytes)
{
    if (!len)
        return REQUEST_PARTIAL;
    return (*data == '*' ? scan_array : scan_line)(scan, data, len, most_bytes);
}

void request_split(const struct request_scan *scan, const char *data,
                   struct shmbloom_key *arguments)
{
    const char *end = data + scan->bytes;
    size_t count = 0;
    if (*data != '*')
        split_line(data, scan->bytes, arguments);
    else
        read_length('*', &data, end, &count);
    for (size_t i = 0; i < count; i++)
        read_bulk(&data, end, &arguments[i]);
}

size_t request_find_repeats(struct request_scan *scan, const char *data, size_t len,
                            struct shmbloom_key *last, size_t room)
{
    if (*data != '*')
        return 0;
    size_t shared = (size_t)((const char *)last[-1].data - data) + last[-1].len + 2;
    size_t count = 0;
    while (count < room && len - scan->bytes > shared &&
           memcmp(data, data + scan->bytes, shared) == 0) {
        const char *at = data + scan->bytes + shared;
        if (read_bulk(&at, data + len, &last[count + 1]) != REQUEST_WHOLE)
            break;
        scan->bytes = (size_t)(at - data);
        count++;
    }
    return count;
}

bool argument_is(struct shmbloom_key argument, const char *word)
{
    return argument.len == strlen(word) && strncasecmp(argument.data, word, argument.len) == 0;
}

static bool to_text(struct shmbloom_key argument, char *text, size_t room)
{
    if (!argument.len || argument.len >= room || memchr(argument.data, 0, argument.len))
        return false;
    memcpy(text, argument.data, argument.len);
    text[argument.len] = '\0';
    return !isspace((unsigned char)*text);
}

bool argument_to_integer(struct shmbloom_key argument, int64_t *value)
{
    char text[SHMBLOOM_INT_KEY_BYTES];
    char canonical[SHMBLOOM_INT_KEY_BYTES];
    if (!to_text(argument, text, sizeof text))
        return false;
    *value = strtoll(text, NULL, 10);
    snprintf(canonical, sizeof canonical, "%" PRId64, *value);
    return strcmp(text, canonical) == 0;
}

bool argument_to_double(struct shmbloom_key argument, double *value)
{
    char text[512];
    char *end;
    if (!to_text(argument, text, sizeof text))
        return false;
    *value = strtod(text, &end);
    return !*end && !isnan(*value);
}
