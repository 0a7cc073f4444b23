/* Checks. They write no shared memory, so a killed checker leaves nothing behind. */
#include "ask.h"
#include "probe.h"

#include <string.h>

HOT_INLINE bool any_layer_holds(const struct view *view, struct shmbloom_key key)
{
    uint64_t hash = hash_key(view->hasher, key.data, key.len);
    for (const struct layer *layer = view->layers; layer < view->layers + view->layer_count;
         layer++)
        if (ask_layer(view, layer, key, hash))
            return true;
    return false;
}

/* Without threads, both counts are written: an address that depends on the probe would hold up the
 * loads of the checks that follow. */
HOT_INLINE enum shmbloom_answer counted(struct shmbloom *filter, bool threads,
                                        enum shmbloom_answer answer)
{
    if (threads || unlikely(answer == SHMBLOOM_UNKNOWN)) {
        tally_add(filter->tally, threads, (enum counted)answer, 1);
    } else {
        tally_add(filter->tally, false, COUNTED_ABSENT, answer ^ 1);
        tally_add(filter->tally, false, COUNTED_MAYBE, answer);
    }
    return answer;
}

static OUT_OF_LINE __attribute__((flatten)) enum shmbloom_answer
check_any(struct shmbloom *filter, const void *key, size_t len)
{
    bool threads = view_has_threads();
    for (;;) {
        const struct view *view = view_enter(filter, threads);
        fault_point("check.entered");
        enum shmbloom_answer answer = SHMBLOOM_UNKNOWN;
        if (likely(!view->check_error))
            answer = any_layer_holds(view, (struct shmbloom_key){key, len});
        bool held = view_held(view);
        view_leave(threads);
        if (likely(held))
            return counted(filter, threads, answer);
    }
}

/* The usual case, in as few instructions as can be: their number decides how many cache misses
 * the processor overlaps when checks come back to back. */
__attribute__((flatten)) enum shmbloom_answer PROBE(check)(struct shmbloom *filter, const void *key,
                                                           size_t len)
{
    if (unlikely(view_has_threads()))
        return check_any(filter, key, len);
    time_t now = time(NULL);
    const struct view *view = view_pin(filter, false);
    if (likely(view_is_fresh(view, now) && view->is_simple)) {
        fault_point("check.entered");
        bool holds = spot_layer_holds(&view->layers[0], hash_key(view->hasher, key, len));
        if (likely(view_held(view)))
            return counted(filter, false, holds);
    }
    return check_any(filter, key, len);
}

struct batch {
    const struct shmbloom_key *keys;
    size_t count;
    uint64_t hashes[PROBE_BATCH_KEYS];
    struct spot spots[PROBE_BATCH_KEYS];
    uint16_t open[PROBE_BATCH_KEYS]; /* the keys whose answer in this layer is not yet known */
};

/* Probe the open keys at their spots, and keep those that pass. False if the word has moved. */
HOT_INLINE bool keep_passing(const struct view *view, struct batch *batch, size_t *open_count)
{
    size_t kept = 0;
    for (size_t n = 0; n < *open_count; n++) {
        if (unlikely(!view_word_is_unmoved(view)))
            return false;
        uint16_t i = batch->open[n];
        batch->open[kept] = i;
        kept += line_holds(batch->spots[i].line, batch->spots[i].pattern);
    }
    *open_count = kept;
    return true;
}

/* The open keys have their spots in the layer's first part. Follow those that pass to the last. */
static bool finish_parts(const struct view *view, const struct layer *layer, struct batch *batch,
                         size_t open_count, uint8_t *answers)
{
    for (uint64_t part = 1; keep_passing(view, batch, &open_count); part++) {
        if (part == layer->spec.lines_per_key) {
            for (size_t n = 0; n < open_count; n++)
                answers[batch->open[n]] = SHMBLOOM_MAYBE;
            return true;
        }
        for (size_t n = 0; n < open_count; n++) {
            struct spot *spot = &batch->spots[batch->open[n]];
            spot_prefetch(*spot = spot_in(layer, part, spot->pattern));
        }
    }
    return false;
}

/* Ask a layer of bits for the keys whose answer is still "absent", a part at a time. */
static bool ask_bits(const struct view *view, const struct layer layer, struct batch *batch,
                     uint8_t *restrict answers)
{
    size_t open_count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        if (answers[i] != SHMBLOOM_ABSENT)
            continue;
        batch->open[open_count++] = (uint16_t)i;
        batch->spots[i] =
            spot_in(&layer, 0, ask_hash(view, &layer, batch->keys[i], batch->hashes[i]));
        spot_prefetch(batch->spots[i]);
    }
    return finish_parts(view, &layer, batch, open_count, answers);
}

static bool ask_counters(const struct view *view, const struct layer *layer, struct batch *batch,
                         uint8_t *answers)
{
    const size_t ahead = 16;
    for (size_t i = 0; i < batch->count; i++) {
        if (i + ahead < batch->count)
            counters_prefetch(layer, batch->hashes[i + ahead]);
        if (unlikely(!view_word_is_unmoved(view)))
            return false;
        answers[i] |= ask_layer(view, layer, batch->keys[i], batch->hashes[i]);
    }
    return true;
}

static bool ask_each_layer(const struct view *view, struct batch *batch, uint8_t *answers)
{
    const struct hasher hasher = view->hasher;
    for (size_t i = 0; i < batch->count; i++)
        batch->hashes[i] = hash_key(hasher, batch->keys[i].data, batch->keys[i].len);
    memset(answers, SHMBLOOM_ABSENT, batch->count);
    bool unmoved = true;
    for (const struct layer *layer = view->layers;
         unmoved && layer < view->layers + view->layer_count; layer++)
        if (layer->spec.counting)
            unmoved = ask_counters(view, layer, batch, answers);
        else if (!ask_has_expired(view, layer))
            unmoved = ask_bits(view, *layer, batch, answers);
    return unmoved;
}

/* The usual case. Each key's line is on its way while the next keys are hashed. */
static bool ask_only_layer(const struct view *view, struct batch *batch, uint8_t *restrict answers)
{
    const struct hasher hasher = view->hasher;
    const struct layer layer = view->layers[0];
    const struct shmbloom_key *keys = batch->keys;
    const size_t count = batch->count;
    for (size_t i = 0; i < count; i++) {
        batch->spots[i] = spot_in(&layer, 0, hash_key(hasher, keys[i].data, keys[i].len));
        spot_prefetch(batch->spots[i]);
    }
    fault_point("check.prefetched");
    if (layer.spec.lines_per_key > 1) {
        for (size_t i = 0; i < count; i++)
            batch->open[i] = (uint16_t)i;
        memset(answers, SHMBLOOM_ABSENT, count);
        return finish_parts(view, &layer, batch, count, answers);
    }
    const _Atomic uint64_t *word = view->word;
    const uint64_t word_seen = view->word_seen;
    for (size_t i = 0; i < count; i++) {
        if (unlikely(atomic_load_explicit(word, memory_order_relaxed) != word_seen))
            return false;
        answers[i] = line_holds(batch->spots[i].line, batch->spots[i].pattern);
    }
    return true;
}

/* False if the answers do not count. */
static __attribute__((flatten)) bool check_batch(const struct view *view,
                                                 const struct shmbloom_key *keys, size_t count,
                                                 uint8_t *answers)
{
    if (view->check_error) {
        memset(answers, SHMBLOOM_UNKNOWN, count);
        return true;
    }
    struct batch batch;
    batch.keys = keys;
    batch.count = count;
    return (view->is_simple ? ask_only_layer(view, &batch, answers)
                            : ask_each_layer(view, &batch, answers)) &&
           view_held(view);
}

void PROBE(check_many)(struct shmbloom *filter, const struct shmbloom_key *keys, size_t count,
                       uint8_t *answers)
{
    bool threads = view_has_threads();
    for (size_t done = 0; done < count;) {
        size_t step = count - done < PROBE_BATCH_KEYS ? count - done : PROBE_BATCH_KEYS;
        if (check_batch(view_enter(filter, threads), keys + done, step, answers + done))
            done += step;
        view_leave(threads);
    }
    uint64_t maybe = 0;
    uint64_t unknown = 0;
    for (size_t i = 0; i < count; i++) {
        maybe += answers[i] & SHMBLOOM_MAYBE;
        unknown += answers[i] / SHMBLOOM_UNKNOWN;
    }
    tally_add(filter->tally, threads, COUNTED_ABSENT, count - maybe - unknown);
    tally_add(filter->tally, threads, COUNTED_MAYBE, maybe);
    tally_add(filter->tally, threads, COUNTED_UNKNOWN, unknown);
}
