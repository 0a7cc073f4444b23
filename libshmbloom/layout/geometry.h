/* The shape of a layer: a head, and then one to four equal parts made of cache lines. */
#ifndef SHMBLOOM_GEOMETRY_H
#define SHMBLOOM_GEOMETRY_H

#include <assert.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define LINE_BYTES 64
#define LINE_WORDS 8
#define MAX_LINES_PER_KEY 4

/* What a layer's lines hold. These numbers are stored. */
enum layout_id {
    LAYOUT_BITS,
    LAYOUT_COUNTERS,
    LAYOUT_REDISBLOOM, /* these two are frozen; see frozen.h */
    LAYOUT_GUAVA,
    LAYOUT_COUNT
};

struct layer_spec {
    uint64_t offset;
    uint64_t part_lines; /* a key has one line in each of lines_per_key equal parts */
    uint64_t salt;       /* nonzero; random, unless the layer is a copy or is made to be merged */
    uint64_t capacity;
    uint64_t lines_per_key;
    uint64_t full_count; /* its count after `capacity` keys, less those that seemed present */
    uint64_t seed;       /* the segment's, unless the layer was restored from another filter */
    uint32_t level;      /* how many layers it has grown out of; they follow it in the list */
    uint32_t layout;     /* an enum layout_id */
};

#define COUNT_STRIPES 8

/* The start of a layer. Its lines follow. */
struct layer_head {
    uint64_t salt;              /* repeats the spec's, to show that the layer is still there */
    _Atomic int64_t touched_ms; /* its creation, then the stamp of its latest add */
    _Atomic int64_t opened_ms;  /* when it became the first layer */
    struct {
        alignas(LINE_BYTES) _Atomic uint64_t keys;
        _Atomic uint64_t repeats; /* those of the keys that an older layer held already */
        _Atomic uint64_t removes;
    } counts[COUNT_STRIPES];
};

static_assert(sizeof(struct layer_head) == 576, "the format is fixed");

/* A layer as one process has mapped it. */
struct layer {
    struct layer_head *head;
    struct layer_spec spec;
    /* Always the same. As operands in memory they take no instruction and no register, which lets
     * the processor overlap one more check's cache miss. */
    uint64_t multipliers[2];
};

static inline uint64_t layer_line_count(const struct layer_spec *spec)
{
    return spec->part_lines * spec->lines_per_key;
}

static inline uint64_t layer_bytes(const struct layer_spec *spec)
{
    return sizeof(struct layer_head) + layer_line_count(spec) * LINE_BYTES;
}

static inline _Atomic uint64_t *layer_words(const struct layer *layer)
{
    return (_Atomic uint64_t *)(layer->head + 1);
}

/* Returns the stripe's count before. */
static inline uint64_t layer_count_keys(const struct layer *layer, unsigned stripe, uint64_t keys)
{
    return atomic_fetch_add_explicit(&layer->head->counts[stripe].keys, keys, memory_order_relaxed);
}

#endif
