/* Reading the binlog's bytes. Past the end a cursor gives zeros and stays broken, so a caller
 * need only ask once, before it acts on what it has read. */
#ifndef MYSQL_CURSOR_H
#define MYSQL_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cursor {
    const uint8_t *at;
    size_t left;
    bool is_broken;
};

static inline void cursor_break(struct cursor *cursor)
{
    cursor->left = 0;
    cursor->is_broken = true;
}

/* Pass over the next bytes, and return a cursor over them. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t len)
{
    if (len > cursor->left) {
        cursor_break(cursor);
        return *cursor;
    }
    struct cursor part = {cursor->at, (size_t)len, cursor->is_broken};
    cursor->at += len;
    cursor->left -= len;
    return part;
}

/* Little-endian, of up to 8 bytes. */
static inline uint64_t cursor_number(struct cursor *cursor, size_t len)
{
    struct cursor part = cursor_take(cursor, len);
    uint64_t value = 0;
    while (part.left)
        value = value << 8 | part.at[--part.left];
    return value;
}

/* The protocol's length-encoded integer. */
static inline uint64_t cursor_packed(struct cursor *cursor)
{
    uint64_t first = cursor_number(cursor, 1);
    if (first == 251 || first == 255)
        cursor_break(cursor);
    return first < 251 ? first : cursor_number(cursor, first == 254 ? 8 : first - 250);
}

/* Bytes that follow their length. */
static inline struct cursor cursor_counted(struct cursor *cursor, size_t length_bytes)
{
    return cursor_take(cursor, cursor_number(cursor, length_bytes));
}

#endif
