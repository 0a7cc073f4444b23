/* Frozen layers: another program's bit array, asked with that program's hashing and never written.
 *
 * The array fills one part of lines, with zeros after it. The layer's seed is frozen_seed(), and so
 * never the segment's. Every rule for a layer with another seed therefore covers it: it is never
 * first, and a check turns to the key itself only on the branch that such layers take already. */
#ifndef SHMBLOOM_FROZEN_H
#define SHMBLOOM_FROZEN_H

#include "layout/layout.h"
#include "shmbloom_import.h"

/* A frozen layer is never filled, so its spec has these in place of `full_count`. */
struct frozen_shape {
    uint64_t bits;
    uint32_t hashes;
    enum shmbloom_hashing hashing;
};

#define FROZEN_HASHES_SHIFT 48
#define FROZEN_HASHING_SHIFT 60

static inline bool layer_is_frozen(const struct layer_spec *spec)
{
    return spec->layout == LAYOUT_REDISBLOOM || spec->layout == LAYOUT_GUAVA;
}

static inline uint64_t frozen_seed(uint64_t segment_seed)
{
    return ~segment_seed;
}

static inline struct frozen_shape frozen_shape(const struct layer_spec *spec)
{
    return (struct frozen_shape){
        spec->full_count & SHMBLOOM_MAX_FROZEN_BITS,
        (uint32_t)(spec->full_count >> FROZEN_HASHES_SHIFT) & SHMBLOOM_MAX_FROZEN_HASHES,
        (enum shmbloom_hashing)(spec->full_count >> FROZEN_HASHING_SHIFT),
    };
}

/* The geometry for a caller's layer. False if that is not valid. */
bool frozen_spec(struct layer_spec *spec, const struct shmbloom_frozen_layer *layer);

bool frozen_layer_holds(const struct layer *layer, struct shmbloom_key key);

/* Whether the two hash alike, and `newer` has every bit of `older`. */
bool frozen_covers(const struct layer *newer, const struct layer *older);

/* A key's bits lie anywhere, so the rate follows from the fill of the first `lines` lines. */
struct line_sample frozen_sample(const struct layer_spec *spec, uint64_t lines, double fill);

/* Each in a file of its name. The key is text. */
bool redisbloom_holds(struct frozen_shape shape, const uint8_t *bytes, struct shmbloom_key key);
bool guava_holds(struct frozen_shape shape, const uint8_t *bytes, struct shmbloom_key key);

#endif
