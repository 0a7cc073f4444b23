/* What RedisBloom says of a filter and its layers, which is the same in an RDB file and in a reply
 * to BF.SCANDUMP. Each function returns NULL, or why the filter cannot be imported. */
#ifndef IMPORT_REDISBLOOM_H
#define IMPORT_REDISBLOOM_H

#include "import/original.h"

struct redisbloom_filter {
    uint64_t items;
    uint64_t layers;
    uint64_t options;
};

struct redisbloom_layer {
    uint64_t bytes;
    uint64_t bits;
    uint64_t items;
    double error_rate;
    uint64_t hashes;
    uint64_t capacity;
    uint64_t log2_bits; /* 0 unless the size was rounded to a power of two */
};

const char *redisbloom_check(const struct redisbloom_filter *filter);

/* Append a layer, with no bytes yet. */
const char *redisbloom_append(struct original *original, const struct redisbloom_filter *filter,
                              const struct redisbloom_layer *layer);

#endif
