/* A key's one hash: XXH3-64 under the filter's seed. All of its bits in all layers follow. */
#ifndef SHMBLOOM_HASH_H
#define SHMBLOOM_HASH_H

#include "os/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#define HASH_SHORT_BYTES 16

struct hasher {
    uint64_t seed;
    bool fold_case;
};

uint64_t hash_long(const void *key, size_t len, uint64_t seed);
uint64_t hash_folded(const void *key, size_t len, uint64_t seed);

/* Inlines only the part of XXH3 that short keys reach. */
HOT_INLINE uint64_t hash_short(const void *key, size_t len, uint64_t seed)
{
    if (len > HASH_SHORT_BYTES)
        __builtin_unreachable();
    return XXH3_64bits_withSeed(key, len, seed);
}

HOT_INLINE uint64_t hash_key(struct hasher hasher, const void *key, size_t len)
{
    if (unlikely(hasher.fold_case))
        return hash_folded(key, len, hasher.seed);
    if (len > HASH_SHORT_BYTES)
        return hash_long(key, len, hasher.seed);
    return hash_short(key, len, hasher.seed);
}

#endif
