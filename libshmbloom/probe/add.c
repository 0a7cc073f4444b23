/* Adds. An add journals its hash, sets its bits in the first layer and raises that layer's touched
 * time; it counts only if the state word has not moved by then, or the layer is still first.
 *
 * [swap] Pairs with swap_begin(), which moves the word and then reads the journal and the touched
 * times. All of these are seq_cst, so either the adder sees the new layer and writes it too, or
 * the rebuilder sees the entry and the time. A killed adder leaves some of its key's bits, which
 * harm no one. */
#include "probe.h"
#include "spot.h"
#include "view.h"

HOT_INLINE void set_pair(struct spot spot, unsigned pair)
{
    atomic_fetch_or(&spot.line[line_word_index(spot.pattern, pair)],
                    line_word_bits(spot.pattern, pair));
}

/* Set the line's other words and then the last that was seen incomplete, and say whether that
 * fetch-or completed it. Writing words that are complete costs less than branching on each. */
HOT_INLINE bool finish_line(struct spot spot, unsigned missing)
{
    unsigned last = 31 - (unsigned)__builtin_clz(missing);
    for (unsigned step = 1; step < LINE_PAIRS; step++)
        set_pair(spot, (last + step) % LINE_PAIRS);
    fault_point("add.last_word");
    uint64_t bits = line_word_bits(spot.pattern, last);
    return (atomic_fetch_or(&spot.line[line_word_index(spot.pattern, last)], bits) & bits) != bits;
}

/* Racing adders all leave the same word for last, and write it only once every other is complete.
 * So the key turns complete at one fetch-or, and only its caller hears true. */
HOT_INLINE bool insert(const struct layer *layer, uint64_t hash)
{
    struct spot last = spot_in(layer, 0, hash);
    unsigned last_missing = line_missing(last.line, last.pattern);
    uint64_t from = last.pattern;
    for (uint64_t part = 1; unlikely(part < layer->spec.lines_per_key); part++) {
        struct spot spot = spot_in(layer, part, from);
        unsigned missing = line_missing(spot.line, spot.pattern);
        from = spot.pattern;
        if (!missing)
            continue;
        /* A later line is incomplete, so the earlier one does not hold the last word. */
        for (unsigned pair = 0; last_missing && pair < LINE_PAIRS; pair++)
            set_pair(last, pair);
        last = spot;
        last_missing = missing;
    }
    /* [complete] What was seen complete must be so before the deciding fetch-or. */
    atomic_thread_fence(memory_order_acquire);
    return last_missing && finish_line(last, last_missing);
}

bool PROBE(insert)(const struct layer *layer, uint64_t hash)
{
    return insert(layer, hash);
}

/* What one add has done over its attempts. */
struct progress {
    uint64_t wrote_salt; /* of the layer that it last wrote, or 0 */
    bool is_new;
};

static OUT_OF_LINE bool older_layer_holds(const struct view *view, uint64_t hash,
                                          uint64_t wrote_salt)
{
    bool holds = false;
    for (uint32_t i = 1; !holds && i < view->layer_count; i++)
        holds = view->layers[i].spec.salt != wrote_salt && spot_layer_holds(&view->layers[i], hash);
    /* If those reads met punched zeros, the first layer must be read after the replay that came
     * before the punch; otherwise a key could be "new" twice. */
    atomic_thread_fence(memory_order_acquire);
    return holds;
}

/* One attempt, which view_held() must then confirm. It writes the first layer whatever the older
 * ones hold, since they may be about to leave. True if the key was new to that layer. */
HOT_INLINE bool attempt(const struct view *view, struct journal_run *run, uint64_t hash,
                        uint64_t in_hand, struct progress *progress)
{
    const struct layer *first = &view->layers[0];
    journal_append(&view->segment->journal, run, hash, in_hand);
    fault_point("add.journalled");
    if (unlikely(view->layer_count > 1) && older_layer_holds(view, hash, progress->wrote_salt))
        progress->is_new = false;
    bool completed = insert(first, hash);
    clock_raise(&first->head->touched_ms, run->stamp_ms);
    fault_point("add.written");
    progress->is_new &= completed;
    progress->wrote_salt = first->spec.salt;
    return completed;
}

/* Threads share a view, so each of their calls brings a run of its own. */
HOT_INLINE struct journal_run *start_run(struct view *view, bool threads, struct journal_run *own)
{
    struct journal_run *run = threads ? own : &view->run;
    if (threads)
        *own = (struct journal_run){0};
    journal_run_at(run, clock_now_ms());
    return run;
}

/* An add that would fail looks for the filter again first, rather than wait for the tick. */
HOT_INLINE struct view *enter_to_add(struct shmbloom *filter, bool threads)
{
    struct view *view = view_enter(filter, threads);
    if (likely(!view->add_error))
        return view;
    view_leave(threads);
    view_refresh(filter, true);
    return view_pin(filter, threads);
}

HOT_INLINE int add_one(struct shmbloom *filter, const void *key, size_t len,
                       struct progress progress)
{
    bool threads = view_has_threads();
    for (;;) {
        struct view *view = enter_to_add(filter, threads);
        int error = view->add_error;
        bool done = error || view->layers[0].spec.salt == progress.wrote_salt;
        if (likely(!done)) {
            uint64_t hash = hash_key(view->hasher, key, len);
            spot_prefetch(spot_in(&view->layers[0], 0, hash));
            struct journal_run own;
            bool completed = attempt(view, start_run(view, threads, &own), hash, 1, &progress);
            layer_count_keys(&view->layers[0], view->stripe, completed);
            done = view_held(view);
        }
        view_leave(threads);
        if (likely(done))
            return error ? error : progress.is_new;
    }
}

__attribute__((flatten)) int PROBE(add)(struct shmbloom *filter, const void *key, size_t len)
{
    return add_one(filter, key, len, (struct progress){.is_new = true});
}

/* Add keys until the word moves, and return how many are done. If that is not all, `progress` is
 * what the next has done so far. */
static __attribute__((flatten)) size_t add_batch(const struct view *view, struct journal_run *run,
                                                 const struct shmbloom_key *keys, size_t count,
                                                 uint8_t *is_new, struct progress *progress)
{
    uint64_t hashes[PROBE_BATCH_KEYS];
    const struct layer *first = &view->layers[0];
    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash_key(view->hasher, keys[i].data, keys[i].len);
        struct spot spot = {.pattern = hashes[i]};
        for (uint64_t part = 0; part < first->spec.lines_per_key; part++)
            spot_prefetch(spot = spot_in(first, part, spot.pattern));
        for (uint32_t older = 1; older < view->layer_count; older++)
            spot_prefetch(spot_in(&view->layers[older], 0, hashes[i]));
    }
    uint64_t completed = 0;
    size_t done = 0;
    for (; done < count; done++) {
        *progress = (struct progress){.is_new = true};
        completed += attempt(view, run, hashes[done], count - done, progress);
        if (unlikely(!view_held(view)))
            break;
        is_new[done] = progress->is_new;
    }
    layer_count_keys(first, view->stripe, completed);
    return done;
}

int PROBE(add_many)(struct shmbloom *filter, const struct shmbloom_key *keys, size_t count,
                    uint8_t *is_new)
{
    bool threads = view_has_threads();
    for (size_t done = 0; done < count;) {
        size_t step = count - done < PROBE_BATCH_KEYS ? count - done : PROBE_BATCH_KEYS;
        uint8_t unwanted[PROBE_BATCH_KEYS];
        uint8_t *results = is_new ? is_new + done : unwanted;
        struct progress progress = {.is_new = true};
        struct journal_run own;
        size_t added = 0;

        struct view *view = view_enter(filter, threads);
        if (!view->add_error)
            added = add_batch(view, start_run(view, threads, &own), keys + done, step, results,
                              &progress);
        view_leave(threads);
        done += added;
        if (added < step) {
            int result = add_one(filter, keys[done].data, keys[done].len, progress);
            if (result < 0)
                return result;
            results[added] = (uint8_t)result;
            done++;
        }
    }
    return 0;
}
