/* Checks. They write no shared memory, so a killed checker leaves nothing behind. */
#include "ask.h"
#include "probe.h"

#include <string.h>

#define AHEAD 64
#define STREAM_KEYS 1024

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
        bool held = view_held(view);
        view_leave(threads);
        if (likely(held)) {
            tally_add(&filter->tally, threads, (enum counted)answer, 1);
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
        batch->open[open_count] = (uint16_t)i;
        open_count += answers[i] == SHMBLOOM_ABSENT;
    }
    for (size_t n = 0; n < open_count; n++) {
        uint16_t i = batch->open[n];
        spot_prefetch(batch->spots[i] = spot_in(
                          &layer, 0, ask_hash(view, &layer, batch->keys[i], batch->hashes[i])));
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

/* The first layer's lines are on their way while the later keys are hashed. */
static bool ask_each_layer(const struct view *view, struct batch *batch, uint8_t *restrict answers)
{
    const struct hasher hasher = view->hasher;
    const struct layer first = view->layers[0];
    const struct shmbloom_key *keys = batch->keys;
    const size_t count = batch->count;
    for (size_t i = 0; i < count; i++) {
        batch->hashes[i] = hash_key(hasher, keys[i].data, keys[i].len);
        spot_prefetch(batch->spots[i] = spot_in(&first, 0, batch->hashes[i]));
        batch->open[i] = (uint16_t)i;
    }
    fault_point("check.prefetched");
    memset(answers, SHMBLOOM_ABSENT, count);
    bool unmoved = true;
    for (uint32_t i = 0; unmoved && i < view->layer_count; i++) {
        const struct layer *layer = &view->layers[i];
        if (layer->spec.counting)
            unmoved = ask_counters(view, layer, batch, answers);
        else if (!ask_has_expired(view, layer))
            unmoved = i ? ask_bits(view, *layer, batch, answers)
                        : finish_parts(view, layer, batch, count, answers);
    }
    return unmoved;
}

struct stream {
    const struct layer *layer;
    const _Atomic uint64_t *word;
    uint64_t word_seen;
    struct spot *spots;
};

/* Ask for the line of the key that is AHEAD of key `i`, and probe key `i`. */
HOT_INLINE bool stream_step(const struct stream *stream, size_t i, uint64_t hash_ahead,
                            uint8_t *restrict answers)
{
    struct spot spot = spot_in(stream->layer, 0, hash_ahead);
    spot_prefetch(spot);
    stream->spots[i + AHEAD] = spot;
    if (unlikely(atomic_load_explicit(stream->word, memory_order_relaxed) != stream->word_seen))
        return false;
    answers[i] = line_holds(stream->spots[i].line, stream->spots[i].pattern);
    return true;
}

/* The usual case: one line to a key. Hashing, waiting for memory and probing all overlap. */
static OUT_OF_LINE __attribute__((flatten)) bool ask_only_line(const struct view *view,
                                                               const struct shmbloom_key *keys,
                                                               size_t count,
                                                               uint8_t *restrict answers)
{
    const uint64_t seed = view->hasher.seed;
    const struct layer layer = view->layers[0];
    struct spot spots[STREAM_KEYS];
    const struct stream stream = {&layer, view->word, view->word_seen, spots};
    for (size_t i = 0; i < count && i < AHEAD; i++)
        spot_prefetch(
            spots[i] = spot_in(&layer, 0,
                               hash_key((struct hasher){seed, false}, keys[i].data, keys[i].len)));
    fault_point("check.prefetched");
    size_t i = 0;
    while (i + AHEAD < count) {
        /* A loop that calls nothing keeps all that it needs in registers. */
        for (; i + AHEAD < count && likely(keys[i + AHEAD].len <= HASH_SHORT_BYTES); i++)
            if (!stream_step(&stream, i,
                             hash_short(keys[i + AHEAD].data, keys[i + AHEAD].len, seed), answers))
                return false;
        for (; i + AHEAD < count && keys[i + AHEAD].len > HASH_SHORT_BYTES; i++)
            if (!stream_step(&stream, i, hash_long(keys[i + AHEAD].data, keys[i + AHEAD].len, seed),
                             answers))
                return false;
    }
    for (; i < count && likely(view_word_is_unmoved(view)); i++)
        answers[i] = line_holds(spots[i].line, spots[i].pattern);
    return i == count;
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
        count = count < STREAM_KEYS ? count : STREAM_KEYS;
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
static void count_answers(struct shmbloom *filter, bool threads, const uint8_t *answers,
                          size_t count)
{
    if (answers[0] == SHMBLOOM_UNKNOWN) {
        tally_add(&filter->tally, threads, COUNTED_UNKNOWN, count);
        return;
    }
    uint16_t maybe = 0;
    for (size_t i = 0; i < count; i++)
        maybe = (uint16_t)(maybe + answers[i]);
    tally_add(&filter->tally, threads, COUNTED_ABSENT, count - maybe);
    tally_add(&filter->tally, threads, COUNTED_MAYBE, maybe);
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
            count_answers(filter, threads, answers + done, step);
        done += step;
    }
}
