/* The bytes of a snapshot; docs/formats.md gives the offsets. All is little-endian.
 *
 *     | head | the lines of each layer, oldest first | XXH3-64 of those lines | */
#ifndef SHMBLOOM_SNAPSHOT_H
#define SHMBLOOM_SNAPSHOT_H

#include "format.h"
#include "hash.h"

#define SNAPSHOT_MAGIC "shmbsnap"
#define SNAPSHOT_VERSION 1

/* Small enough to be hashed while it is still in the cache. */
#define SNAPSHOT_STEP_BYTES ((size_t)256 << 10)

#define SNAPSHOT_OLDEST_MS (INT64_MAX / 4 - 1)

struct snapshot_layer {
    struct layer_spec spec; /* with no offset */
    int64_t touched_age_ms; /* at `saved_ms` */
    int64_t opened_age_ms;
    uint64_t keys;
    uint64_t repeats;
};

struct snapshot_head {
    char magic[8];
    uint32_t version;
    uint32_t layer_count;
    int64_t saved_ms; /* since 1970; it holds every add that returned before then */
    uint32_t settings_flags;
    uint32_t state_flags; /* STATE_GROWS alone */
    uint64_t seed;
    uint64_t journal_slots;
    int64_t window_ms;
    uint64_t slices;
    double error_rate;
    uint64_t capacity;
    uint64_t max_bytes;
    uint64_t identity;    /* of the segment, whose journal has met these adds */
    uint64_t source_keys; /* of its last rebuild, against which the next is judged */
    uint64_t reserved[2];
    struct snapshot_layer layers[SHMBLOOM_MAX_LAYERS]; /* oldest first; the unused are zero */
    uint64_t checksum;                                 /* XXH3-64 of all the above */
};

static_assert(sizeof(struct snapshot_head) == 3200, "the format is fixed");
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the formats are little-endian");

static inline uint64_t snapshot_head_checksum(const struct snapshot_head *head)
{
    return hash_long(head, offsetof(struct snapshot_head, checksum), 0);
}

static inline uint64_t snapshot_lines_bytes(const struct layer_spec *spec)
{
    return format_layer_bytes(spec) - sizeof(struct layer_head);
}

#endif
