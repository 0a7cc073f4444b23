/* Filling a layer that is not yet published. */
#include "counters.h"
#include "probe.h"
#include "stream.h"

/* Lines in flight between the prefetch and the store. */
#define AHEAD 64

__attribute__((flatten)) void PROBE(hash_many)(struct hasher hasher,
                                               const struct shmbloom_key *keys, size_t count,
                                               uint64_t *hashes)
{
    for (size_t i = 0; i < count; i++)
        hashes[i] = hash_key(hasher, keys[i].data, keys[i].len);
}

HOT_INLINE uint64_t hash_at(struct probe_source source, size_t i)
{
    return source.keys ? hash_key(source.hasher, source.keys[i].data, source.keys[i].len)
                       : source.hashes[i];
}

/* Keys are hashed in the same loop, so that this overlaps the wait for memory. */
HOT_INLINE void fill_parts(const struct layer layer, uint64_t parts, struct probe_source source,
                           size_t count)
{
    /* The ring starts out aimed at a scratch line, so that the loop needs no prologue. */
    alignas(LINE_BYTES) _Atomic uint64_t scratch[LINE_WORDS] = {0};
    struct spot ring[AHEAD];
    for (size_t i = 0; i < AHEAD; i++)
        ring[i] = (struct spot){scratch, 0};

    size_t turn = 0;
    for (size_t i = 0; i < count; i++) {
        struct spot spot = {.pattern = hash_at(source, i)};
        for (uint64_t part = 0; part < parts; part++) {
            struct spot *due = &ring[turn++ % AHEAD];
            line_fill(due->line, due->pattern);
            spot_prefetch(*due = spot = spot_in(&layer, part, spot.pattern));
        }
    }
    for (size_t i = 0; i < AHEAD; i++)
        line_fill(ring[i].line, ring[i].pattern);
}

static void fill_counters(const struct layer *layer, struct probe_source source, size_t count)
{
    uint64_t ring[AHEAD / LINE_PAIRS];
    const size_t ahead = sizeof ring / sizeof ring[0];
    for (size_t i = 0; i < count + ahead; i++) {
        if (i >= ahead)
            counters_raise(layer, ring[i % ahead]);
        if (i < count)
            counters_prefetch(layer, ring[i % ahead] = hash_at(source, i));
    }
}

static OUT_OF_LINE __attribute__((flatten)) bool
fill_full_step(struct stream *stream, size_t at, const struct shmbloom_key *keys, uint8_t *answers)
{
    return stream_take_step(stream, stream_full(at), true, keys, answers);
}

static void fill_only_line(const struct layer *layer, struct probe_source source, size_t count)
{
    struct stream stream;
    stream.seed = source.hasher.seed;
    stream.watch = (struct watch){0};
    for (size_t done = 0; done < count; done += STREAM_MOST_KEYS)
        stream_run(&stream, layer, true, fill_full_step, source.keys + done,
                   count - done < STREAM_MOST_KEYS ? count - done : STREAM_MOST_KEYS, NULL);
}

/* The usual cases get loops of their own, with no test of what is constant. */
__attribute__((flatten)) void PROBE(fill)(const struct layer *layer, struct probe_source source,
                                          size_t count)
{
    if (layer->spec.counting)
        fill_counters(layer, source, count);
    else if (layer->spec.lines_per_key > 1 || source.hasher.fold_case)
        fill_parts(*layer, layer->spec.lines_per_key, source, count);
    else if (source.keys)
        fill_only_line(layer, source, count);
    else
        fill_parts(*layer, 1, (struct probe_source){.hashes = source.hashes}, count);
}
