/* The code that touches bits. check.c, add.c, fill.c and stream.c are compiled once for each
 * instruction set, around that set's line.h, so that the probe is inlined and the logic is written
 * once. */
#ifndef SHMBLOOM_PROBE_H
#define SHMBLOOM_PROBE_H

#include "key/hash.h"
#include "segment/layer.h"

/* Keys whose lines are prefetched before the first of them is probed. */
#define PROBE_BATCH_KEYS 256

typedef enum shmbloom_answer probe_check_fn(struct shmbloom *filter, const void *key, size_t len);
typedef void probe_check_many_fn(struct shmbloom *filter, const struct shmbloom_key *keys,
                                 size_t count, uint8_t *answers);
typedef int probe_add_fn(struct shmbloom *filter, const void *key, size_t len);
typedef int probe_add_many_fn(struct shmbloom *filter, const struct shmbloom_key *keys,
                              size_t count, uint8_t *is_new);

/* Add other hosts' hashes, unless the filter is no longer this segment. */
struct segment;
typedef int probe_apply_fn(struct shmbloom *filter, const struct segment *segment,
                           const uint64_t *hashes, size_t count);

/* Set a hash's bits in a published layer. True if this call completed them. */
typedef bool probe_insert_fn(const struct layer *layer, uint64_t hash);

typedef void probe_hash_many_fn(struct hasher hasher, const struct shmbloom_key *keys, size_t count,
                                uint64_t *hashes);

/* Keys or, if that is NULL, their hashes. */
struct probe_source {
    const struct shmbloom_key *keys;
    const uint64_t *hashes;
    struct hasher hasher;
};

/* Set bits with plain stores, in a layer that no one else can see. */
typedef void probe_fill_fn(const struct layer *layer, struct probe_source source, size_t count);

struct probe {
    probe_check_fn *check;
    /* These take the shortcut as fresh: any view; one layer of bits; that with one line to a key.
     */
    probe_check_fn *check_layers;
    probe_check_fn *check_layer;
    probe_check_fn *check_line;
    probe_check_many_fn *check_many;
    probe_add_fn *add;
    probe_add_many_fn *add_many;
    probe_apply_fn *apply;
    probe_insert_fn *insert;
    probe_hash_many_fn *hash_many;
    probe_fill_fn *fill;
    const char *name;
};

/* The best that this processor runs. */
const struct probe *probe_best(void);

#define PROBE_DECLARE(set)                                                                    \
    probe_check_fn probe_check_##set;                                                         \
    probe_check_fn probe_check_layers_##set, probe_check_layer_##set, probe_check_line_##set; \
    probe_check_many_fn probe_check_many_##set;                                               \
    probe_add_fn probe_add_##set;                                                             \
    probe_add_many_fn probe_add_many_##set;                                                   \
    probe_apply_fn probe_apply_##set;                                                         \
    probe_insert_fn probe_insert_##set;                                                       \
    probe_hash_many_fn probe_hash_many_##set;                                                 \
    probe_fill_fn probe_fill_##set

PROBE_DECLARE(portable);
PROBE_DECLARE(avx2);
PROBE_DECLARE(avx512);

/* The name of a function in the set that is being compiled. */
#if defined(PROBE_AVX512)
#define PROBE(name) probe_##name##_avx512
#elif defined(PROBE_AVX2)
#define PROBE(name) probe_##name##_avx2
#else
#define PROBE(name) probe_##name##_portable
#endif

#endif
