/* Checks. They write no shared memory, so a killed checker leaves nothing behind. */
#include "ask.h"
#include "probe.h"
#include "stream.h"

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

__attribute__((flatten)) OUT_OF_LINE enum shmbloom_answer PROBE(check)(struct shmbloom *filter,
                                                                       const void *key, size_t len)
{
    bool threads = view_has_threads();
    for (;;) {
        const struct view *view = view_enter(filter, threads);
        fault_point("check.entered");
        enum shmbloom_answer answer = SHMBLOOM_UNKNOWN;
        if (likely(!view->check_error))
            answer = any_layer_holds(view, (struct shmbloom_key){key, len});
        enum counted counted_otherwise = view->check_error ? COUNTED_UNKNOWN : COUNTED_MAYBE;
        bool held = view_held(view);
        view_leave(threads);
        if (likely(held)) {
            /* Both, so that no address depends on the probe. */
            tally_add(&filter->tally, COUNTED_ABSENT, answer == SHMBLOOM_ABSENT);
            tally_add(&filter->tally, counted_otherwise, answer != SHMBLOOM_ABSENT);
            return answer;
        }
    }
}

/* No branch or address here depends on the probe, which would hold up the checks that follow. */
HOT_INLINE enum shmbloom_answer conclude(struct shmbloom *filter, const void *key, size_t len,
                                         uint64_t holds)
{
    if (unlikely(!state_is_unchanged(filter->shortcut.word, filter->shortcut.word_seen)))
        return PROBE(check)(filter, key, len);
    filter->tally.quick_checks++;
    filter->tally.quick_maybes += holds;
    return (enum shmbloom_answer)holds;
}

__attribute__((flatten)) enum shmbloom_answer PROBE(check_layers)(struct shmbloom *filter,
                                                                  const void *key, size_t len)
{
    return conclude(filter, key, len,
                    any_layer_holds(view_pin(filter, false), (struct shmbloom_key){key, len}));
}

__attribute__((flatten)) OUT_OF_LINE enum shmbloom_answer
PROBE(check_layer)(struct shmbloom *filter, const void *key, size_t len)
{
    const struct shortcut *shortcut = &filter->shortcut;
    return conclude(filter, key, len,
                    spot_layer_holds(&shortcut->layer, hash_key(shortcut->hasher, key, len)));
}

__attribute__((flatten)) enum shmbloom_answer PROBE(check_line)(struct shmbloom *filter,
                                                                const void *key, size_t len)
{
    const struct shortcut *shortcut = &filter->shortcut;
    if (unlikely(len > HASH_SHORT_BYTES))
        return PROBE(check_layer)(filter, key, len);
    struct spot spot = spot_in(&shortcut->layer, 0, hash_short(key, len, shortcut->hasher.seed));
    return conclude(filter, key, len, line_holds(spot.line, spot.pattern));
}

struct batch {
    const struct shmbloom_key *keys;
    size_t count;
    uint64_t hashes[PROBE_BATCH_KEYS];
    _Atomic uint64_t *lines[PROBE_BATCH_KEYS];
    uint64_t patterns[PROBE_BATCH_KEYS];
    uint16_t passed[PROBE_BATCH_KEYS]; /* the keys that a layer may yet hold */
};

/* Follow the keys that have passed a layer's first part through its others. */
static bool finish_parts(const struct view *view, const struct layer *layer, struct batch *batch,
                         size_t count, uint8_t *restrict answers)
{
    for (uint64_t part = 1; part < layer->spec.lines_per_key; part++) {
        for (size_t n = 0; n < count; n++) {
            uint16_t i = batch->passed[n];
            struct spot spot = spot_in(layer, part, batch->patterns[i]);
            spot_prefetch(spot);
            batch->lines[i] = spot.line;
            batch->patterns[i] = spot.pattern;
        }
        size_t kept = 0;
        for (size_t n = 0; n < count; n++) {
            if (unlikely(!view_watch_is_unmoved(view_watch(view))))
                return false;
            uint16_t i = batch->passed[kept] = batch->passed[n];
            kept += line_holds(batch->lines[i], batch->patterns[i]);
        }
        count = kept;
    }
    for (size_t n = 0; n < count; n++)
        answers[batch->passed[n]] = SHMBLOOM_MAYBE;
    return true;
}

/* Every key is asked for, answered or not: most are misses, and picking out costs more. */
static OUT_OF_LINE __attribute__((flatten)) bool ask_bits(const struct view *view,
                                                          const struct layer *shared_layer,
                                                          struct batch *batch,
                                                          uint8_t *restrict answers)
{
    const struct layer layer = *shared_layer;
    const struct watch watch = view_watch(view);
    const size_t count = batch->count;
    uint64_t rehashed[PROBE_BATCH_KEYS];
    const uint64_t *hashes = layer.spec.seed == view->hasher.seed ? batch->hashes : rehashed;
    for (size_t i = 0; hashes == rehashed && i < count; i++)
        rehashed[i] = ask_hash(view, shared_layer, batch->keys[i], 0);

    spot_many(&layer, hashes, count, batch->lines, batch->patterns);
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch((const void *)batch->lines[i]);
    fault_point("check.prefetched");
    uint16_t *passed = batch->passed;
    for (size_t i = 0; i < count; i++) {
        if (unlikely(!view_watch_is_unmoved(watch)))
            return false;
        *passed = (uint16_t)i;
        passed += line_holds(batch->lines[i], batch->patterns[i]);
    }
    return finish_parts(view, shared_layer, batch, (size_t)(passed - batch->passed), answers);
}

static bool ask_counters(const struct view *view, const struct layer *layer, struct batch *batch,
                         uint8_t *answers)
{
    const size_t ahead = 16;
    for (size_t i = 0; i < batch->count; i++) {
        if (i + ahead < batch->count)
            counters_prefetch(layer, batch->hashes[i + ahead]);
        if (unlikely(!view_watch_is_unmoved(view_watch(view))))
            return false;
        answers[i] |= ask_layer(view, layer, batch->keys[i], batch->hashes[i]);
    }
    return true;
}

static bool ask_each_layer(const struct view *view, struct batch *batch, uint8_t *restrict answers)
{
    PROBE(hash_many)(view->hasher, batch->keys, batch->count, batch->hashes);
    memset(answers, SHMBLOOM_ABSENT, batch->count);
    bool unmoved = true;
    for (const struct layer *layer = view->layers;
         unmoved && layer < view->layers + view->layer_count; layer++)
        if (layer->spec.counting)
            unmoved = ask_counters(view, layer, batch, answers);
        else if (!ask_has_expired(view, layer))
            unmoved = ask_bits(view, layer, batch, answers);
    return unmoved;
}

static OUT_OF_LINE __attribute__((flatten)) bool
probe_full_step(struct stream *stream, size_t at, const struct shmbloom_key *keys, uint8_t *answers)
{
    return stream_take_step(stream, stream_full(at), false, keys, answers);
}

/* The usual case: one line to a key. */
static OUT_OF_LINE __attribute__((flatten)) bool ask_only_line(const struct view *view,
                                                               const struct shmbloom_key *keys,
                                                               size_t count, uint8_t *answers)
{
    struct stream stream;
    stream.seed = view->hasher.seed;
    stream.watch = view_watch(view);
    return stream_run(&stream, &view->layers[0], false, probe_full_step, keys, count, answers);
}

/* Answer some of the keys, and return how many: none if the word has moved. */
static __attribute__((flatten)) size_t
check_some(const struct view *view, const struct shmbloom_key *keys, size_t count, uint8_t *answers)
{
    if (view->check_error) {
        memset(answers, SHMBLOOM_UNKNOWN, count);
        return count;
    }
    bool unmoved;
    if (view->is_simple && view->layers[0].spec.lines_per_key == 1 && !view->hasher.fold_case) {
        count = count < STREAM_MOST_KEYS ? count : STREAM_MOST_KEYS;
        unmoved = ask_only_line(view, keys, count, answers);
    } else {
        struct batch batch;
        batch.keys = keys;
        batch.count = count = count < PROBE_BATCH_KEYS ? count : PROBE_BATCH_KEYS;
        unmoved = ask_each_layer(view, &batch, answers);
    }
    return unmoved && view_held(view) ? count : 0;
}

/* The answers of one attempt are all "unknown" or none is. */
static void count_answers(struct shmbloom *filter, const uint8_t *answers, size_t count)
{
    if (answers[0] == SHMBLOOM_UNKNOWN) {
        tally_add(&filter->tally, COUNTED_UNKNOWN, count);
        return;
    }
    uint16_t maybe = 0;
    for (size_t i = 0; i < count; i++)
        maybe = (uint16_t)(maybe + answers[i]);
    tally_add(&filter->tally, COUNTED_ABSENT, count - maybe);
    tally_add(&filter->tally, COUNTED_MAYBE, maybe);
}

void PROBE(check_many)(struct shmbloom *filter, const struct shmbloom_key *keys, size_t count,
                       uint8_t *answers)
{
    bool threads = view_has_threads();
    for (size_t done = 0; done < count;) {
        size_t step =
            check_some(view_enter(filter, threads), keys + done, count - done, answers + done);
        view_leave(threads);
        if (step)
            count_answers(filter, answers + done, step);
        done += step;
    }
}
