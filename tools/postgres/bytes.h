/* Reading a message of the server's. Once a read has run past its end, all give zero or NULL. */
#ifndef POSTGRES_BYTES_H
#define POSTGRES_BYTES_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct pg_bytes {
    char *at;
    size_t left;
    bool is_short;
};

static inline char *pg_take(struct pg_bytes *bytes, size_t len)
{
    if (bytes->is_short || len > bytes->left) {
        bytes->is_short = true;
        return NULL;
    }
    bytes->at += len;
    bytes->left -= len;
    return bytes->at - len;
}

/* Big-endian, of at most eight bytes. */
static inline uint64_t pg_take_number(struct pg_bytes *bytes, size_t len)
{
    const char *digits = pg_take(bytes, len);
    uint64_t value = 0;
    for (size_t i = 0; digits && i < len; i++)
        value = value << 8 | (unsigned char)digits[i];
    return value;
}

static inline const char *pg_take_string(struct pg_bytes *bytes)
{
    return pg_take(bytes, strnlen(bytes->at, bytes->left) + 1);
}

static inline bool pg_took_all(const struct pg_bytes *bytes)
{
    return !bytes->is_short && bytes->left == 0;
}

#endif
