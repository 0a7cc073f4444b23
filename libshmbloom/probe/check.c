/* Checks. They write no shared memory, so a killed checker leaves nothing behind. */
#include "probe.h"
#include "spot.h"
#include "view.h"

#include <string.h>

HOT_INLINE bool any_layer_holds(const struct view *view, uint64_t hash)
{
    for (uint32_t i = 0; i < view->layer_count; i++)
        if (spot_layer_holds(&view->layers[i], hash))
            return true;
    return false;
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
            answer = any_layer_holds(view, hash_key(view->hasher, key, len));
        bool held = view_held(view);
        view_leave(threads);
        if (likely(held))
            return answer;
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
    if (likely(view_is_fresh(view, now) && !view->check_error && view->layer_count == 1)) {
        fault_point("check.entered");
        bool holds = spot_layer_holds(&view->layers[0], hash_key(view->hasher, key, len));
        if (likely(view_held(view)))
            return holds;
    }
    return check_any(filter, key, len);
}

struct batch {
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

/* Ask one layer for the keys whose answer is still "absent", a part at a time. The spots of the
 * first layer's first part are already known. */
static bool ask_layer(const struct view *view, uint32_t index, struct batch *batch,
                      uint8_t *answers)
{
    const struct layer layer = view->layers[index];
    size_t open_count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        batch->open[open_count] = (uint16_t)i;
        open_count += answers[i] == SHMBLOOM_ABSENT;
    }
    for (uint64_t part = 0; part < layer.spec.lines_per_key; part++) {
        for (size_t n = 0; (index || part) && n < open_count; n++) {
            uint16_t i = batch->open[n];
            batch->spots[i] =
                spot_in(&layer, part, part ? batch->spots[i].pattern : batch->hashes[i]);
            spot_prefetch(batch->spots[i]);
        }
        if (!keep_passing(view, batch, &open_count))
            return false;
    }
    for (size_t n = 0; n < open_count; n++)
        answers[batch->open[n]] = SHMBLOOM_MAYBE;
    return true;
}

/* With one line to a key there is nothing to keep track of. */
HOT_INLINE bool ask_only_line(const struct view *view, const struct batch *batch,
                              uint8_t *restrict answers)
{
    const _Atomic uint64_t *word = view->word;
    uint64_t word_seen = view->word_seen;
    size_t count = batch->count;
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
    batch.count = count;
    const struct hasher hasher = view->hasher;
    const struct layer first = view->layers[0];
    for (size_t i = 0; i < count; i++) {
        batch.hashes[i] = hash_key(hasher, keys[i].data, keys[i].len);
        batch.spots[i] = spot_in(&first, 0, batch.hashes[i]);
        spot_prefetch(batch.spots[i]);
    }
    fault_point("check.prefetched");

    uint32_t index = 0;
    if (first.spec.lines_per_key > 1)
        memset(answers, SHMBLOOM_ABSENT, count);
    else if (ask_only_line(view, &batch, answers))
        index++;
    else
        return false;
    for (; index < view->layer_count; index++)
        if (!ask_layer(view, index, &batch, answers))
            return false;
    return view_held(view);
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
}
