/* Integers as keys: writing their decimal text, and reading the ways in which people spell them. */
#ifndef SHMBLOOM_INTEGER_H
#define SHMBLOOM_INTEGER_H

#include "shmbloom.h"

/* A key with one of these lengths is no text: `data` points to an int64_t or a uint64_t. It is the
 * same key as that number's decimal text, under every rule. */
#define INTEGER_KEY_SIGNED SIZE_MAX
#define INTEGER_KEY_UNSIGNED (SIZE_MAX - 1)

struct integer {
    uint64_t bits; /* in two's complement */
    bool is_negative;
};

/* The key as text. If it is a number, that is written into `space`. */
struct shmbloom_key integer_as_text(struct shmbloom_key key, char space[SHMBLOOM_INT_KEY_BYTES]);

#define INTEGER_BATCH_KEYS 256

struct integer_batch {
    struct shmbloom_key keys[INTEGER_BATCH_KEYS];
    char space[INTEGER_BATCH_KEYS][SHMBLOOM_INT_KEY_BYTES];
};

/* Make keys of as many values as fit, as numbers or as text, and return how many. */
size_t integer_batch_fill(struct integer_batch *batch, const int64_t *values, size_t count,
                          bool as_numbers);

/* False unless the key is a number, or text that spells one from -2^63 to 2^64-1: digits, which may
 * have a sign before them, a point and zeros after them, and white space around them. */
bool integer_read(struct shmbloom_key key, struct integer *integer);

#endif
