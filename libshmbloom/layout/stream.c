/* The keys pass through in blocks: one is hashed while the one before is fetched and the one before
 * that is asked for or filled, all in one loop. Prefetches that come in a burst instead fill the
 * processor's queue of misses and stall it, which costs half as much time again. */
#include "layout/stream.h"

#include "layout/bits.h"
#include "layout/counters.h"

#define BLOCK_KEYS ((size_t)64)

/* How far ahead a long key's own bytes are fetched. */
#define LONG_KEYS_AHEAD 16

#define MOVED SIZE_MAX

enum action {
    ASK_BITS,
    ASK_COUNTERS,
    FILL_BITS,
    FILL_COUNTERS
};

struct pass {
    struct stream *stream;
    enum action action;
    size_t at; /* the first key of the block that is being hashed */
    alignas(LINE_BYTES) _Atomic uint64_t *lines[2 * BLOCK_KEYS];
};

/* How many keys each of the three blocks has. */
struct step {
    size_t hashing;
    size_t fetching;
    size_t finishing;
};

HOT_INLINE _Atomic uint64_t **lines_of(struct pass *pass, size_t at)
{
    return pass->lines + at % (2 * BLOCK_KEYS);
}

HOT_INLINE uint64_t hash_any_key(const struct stream *stream, size_t index)
{
    if (index + LONG_KEYS_AHEAD < stream->count) {
        struct shmbloom_key later = stream->keys[index + LONG_KEYS_AHEAD];
        __builtin_prefetch(later.data);
        if (later.len > HASH_SHORT_BYTES && later.len < INTEGER_KEY_UNSIGNED)
            __builtin_prefetch((const char *)later.data + later.len - 1);
    }
    return hash_key(stream->hasher, stream->keys[index].data, stream->keys[index].len);
}

/* Take the step from the i-th key of each block on. Returns where it stopped, or MOVED. Without
 * `any_key` it stops at a long key: a loop that calls nothing keeps what it needs in registers. */
HOT_INLINE size_t advance_as(enum action action, struct pass *pass, struct step step, bool any_key,
                             size_t i)
{
    struct stream *stream = pass->stream;
    const size_t at = pass->at;
    const size_t due = step.finishing ? at - 2 * BLOCK_KEYS : 0;
    const struct shmbloom_key *keys = step.hashing ? stream->keys + at : NULL;
    const uint64_t seed = stream->hasher.seed;
    const struct watch watch = stream->watch;
    uint8_t *holds = action == ASK_BITS || action == ASK_COUNTERS ? stream->holds + due : NULL;
    _Atomic uint64_t **fetched = lines_of(pass, at - BLOCK_KEYS);
    _Atomic uint64_t **lines = lines_of(pass, due);
    for (; i < step.hashing || i < step.fetching || i < step.finishing; i++) {
        if (i < step.hashing && any_key)
            stream->hashes[at + i] = hash_any_key(stream, at + i);
        else if (i < step.hashing && unlikely(keys[i].len > HASH_SHORT_BYTES))
            break;
        else if (i < step.hashing)
            stream->hashes[at + i] = hash_short(keys[i].data, keys[i].len, seed);
        if (i < step.fetching)
            __builtin_prefetch((const void *)fetched[i]);
        if (i >= step.finishing)
            continue;
        uint64_t pattern = stream->patterns[due + i];
        if (action == FILL_BITS)
            line_fill(lines[i], pattern);
        else if (action == FILL_COUNTERS)
            counters_fill(lines[i], pattern);
        else if (unlikely(!watch_is_unmoved(watch)))
            return MOVED;
        else if (action == ASK_BITS)
            holds[i] = line_holds(lines[i], pattern);
        else
            holds[i] = !counters_at_zero(lines[i], pattern);
    }
    return i;
}

/* A loop for each action. */
HOT_INLINE size_t advance(struct pass *pass, struct step step, bool any_key, size_t i)
{
    switch (pass->action) {
    case ASK_BITS:
        return advance_as(ASK_BITS, pass, step, any_key, i);
    case ASK_COUNTERS:
        return advance_as(ASK_COUNTERS, pass, step, any_key, i);
    case FILL_BITS:
        return advance_as(FILL_BITS, pass, step, any_key, i);
    default:
        return advance_as(FILL_COUNTERS, pass, step, any_key, i);
    }
}

/* With constants, and with the registers to itself, this loop is a quarter shorter. */
static OUT_OF_LINE __attribute__((flatten)) size_t advance_full_blocks(struct pass *pass)
{
    return advance(pass, (struct step){BLOCK_KEYS, BLOCK_KEYS, BLOCK_KEYS}, false, 0);
}

static OUT_OF_LINE __attribute__((flatten)) size_t advance_any_keys(struct pass *pass,
                                                                    struct step step, size_t i)
{
    return advance(pass, step, true, i);
}

HOT_INLINE bool take_step(struct pass *pass, struct step step)
{
    size_t i = 0;
    if (!step.hashing && step.finishing && step.fetching == BLOCK_KEYS)
        i = advance(pass, (struct step){0, BLOCK_KEYS, BLOCK_KEYS}, false, 0);
    else if (!step.hashing || !pass->stream->hasher.rule)
        i = step.hashing == BLOCK_KEYS && step.finishing ? advance_full_blocks(pass)
                                                         : advance(pass, step, false, 0);
    return (i < step.hashing ? advance_any_keys(pass, step, i) : i) != MOVED;
}

__attribute__((flatten)) bool PROBE(stream)(struct stream *stream, const uint64_t *from)
{
    struct pass pass;
    pass.stream = stream;
    if (stream->layer->spec.layout == LAYOUT_COUNTERS)
        pass.action = stream->holds ? ASK_COUNTERS : FILL_COUNTERS;
    else
        pass.action = stream->holds ? ASK_BITS : FILL_BITS;

    from = from ? from : stream->hashes;
    struct step step = {0};
    size_t left = stream->count;
    for (pass.at = 0; left || step.fetching || step.finishing; pass.at += BLOCK_KEYS) {
        size_t entering = left < BLOCK_KEYS ? left : BLOCK_KEYS;
        step.hashing = stream->keys ? entering : 0;
        if (step.finishing && stream->holds)
            fault_point("check.prefetched");
        if (!take_step(&pass, step))
            return false;
        if (entering)
            locate_many(stream->layer, stream->part, from + pass.at, entering,
                        lines_of(&pass, pass.at), stream->patterns + pass.at);
        step = (struct step){0, entering, step.fetching};
        left -= entering;
    }
    return true;
}
