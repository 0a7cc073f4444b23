/* Filling a layer that is not yet published. */
#include "counters.h"
#include "probe.h"

/* Lines in flight between the prefetch and the store. */
#define AHEAD 64

__attribute__((flatten)) void PROBE(hash_many)(struct hasher hasher,
                                               const struct shmbloom_key *keys, size_t count,
                                               uint64_t *hashes)
{
    for (size_t i = 0; i < count; i++)
        hashes[i] = hash_key(hasher, keys[i].data, keys[i].len);
}

HOT_INLINE void fill_parts(const struct layer layer, uint64_t parts, const uint64_t *hashes,
                           size_t count)
{
    /* The ring starts out aimed at a scratch line, so that the loop needs no prologue. */
    alignas(LINE_BYTES) _Atomic uint64_t scratch[LINE_WORDS] = {0};
    struct spot ring[AHEAD];
    for (size_t i = 0; i < AHEAD; i++)
        ring[i] = (struct spot){scratch, 0};

    size_t turn = 0;
    for (size_t i = 0; i < count; i++) {
        struct spot spot = {.pattern = hashes[i]};
        for (uint64_t part = 0; part < parts; part++) {
            struct spot *due = &ring[turn++ % AHEAD];
            line_fill(due->line, due->pattern);
            spot_prefetch(*due = spot = spot_in(&layer, part, spot.pattern));
        }
    }
    for (size_t i = 0; i < AHEAD; i++)
        line_fill(ring[i].line, ring[i].pattern);
}

static void fill_counters(const struct layer *layer, const uint64_t *hashes, size_t count)
{
    const size_t ahead = AHEAD / LINE_PAIRS;
    for (size_t i = 0; i < count; i++) {
        if (i + ahead < count)
            counters_prefetch(layer, hashes[i + ahead]);
        counters_raise(layer, hashes[i]);
    }
}

void PROBE(fill)(const struct layer *layer, const uint64_t *hashes, size_t count)
{
    if (layer->spec.counting)
        fill_counters(layer, hashes, count);
    else if (layer->spec.lines_per_key == 1)
        fill_parts(*layer, 1, hashes, count);
    else
        fill_parts(*layer, layer->spec.lines_per_key, hashes, count);
}
