/* Many keys, and a layer with one line to a key. The keys pass through in blocks: one is hashed
 * while the one before is fetched and the one before that is probed or filled, all in one loop. */
#ifndef SHMBLOOM_STREAM_H
#define SHMBLOOM_STREAM_H

#include "spot.h"
#include "view.h"

#define STREAM_BLOCK_KEYS ((size_t)64)
#define STREAM_MOST_KEYS 2048

struct stream {
    uint64_t seed;
    struct watch watch; /* for probing */
    bool has_long_key;
    uint64_t hashes[STREAM_BLOCK_KEYS];
    _Atomic uint64_t *lines[STREAM_MOST_KEYS];
    uint64_t patterns[STREAM_MOST_KEYS];
};

/* How many keys are hashed from `at`, fetched from one block before, and finished from two before.
 */
struct stream_step {
    size_t at;
    size_t hashing;
    size_t fetching;
    size_t finishing;
};

/* `keys` and `answers` are those of the blocks to hash and to probe. Long keys are only fetched: a
 * loop that calls nothing keeps all that it needs in registers. False if the word has moved. */
HOT_INLINE bool stream_take_step(struct stream *restrict stream, struct stream_step step,
                                 bool filling, const struct shmbloom_key *keys,
                                 uint8_t *restrict answers)
{
    const uint64_t seed = stream->seed;
    const struct watch watch = stream->watch;
    for (size_t i = 0; i < step.hashing || i < step.fetching || i < step.finishing; i++) {
        size_t due = step.at - 2 * STREAM_BLOCK_KEYS + i;
        if (i < step.hashing && likely(keys[i].len <= HASH_SHORT_BYTES)) {
            stream->hashes[i] = hash_short(keys[i].data, keys[i].len, seed);
        } else if (i < step.hashing) {
            stream->has_long_key = true;
            __builtin_prefetch(keys[i].data);
            __builtin_prefetch((const char *)keys[i].data + keys[i].len - 1);
        }
        /* The analyser cannot see that an earlier step has written these lines.
         * NOLINTBEGIN(clang-analyzer-core.CallAndMessage) */
        if (i < step.fetching)
            __builtin_prefetch((const void *)stream->lines[due + STREAM_BLOCK_KEYS]);
        if (i >= step.finishing)
            continue;
        if (filling)
            line_fill(stream->lines[due], stream->patterns[due]);
        else if (likely(view_watch_is_unmoved(watch)))
            answers[i] = line_holds(stream->lines[due], stream->patterns[due]);
        else
            return false;
        /* NOLINTEND(clang-analyzer-core.CallAndMessage) */
    }
    return true;
}

/* stream_take_step() for three full blocks, in a function of its own: with constants, and with the
 * registers to itself, the loop is a quarter shorter. */
typedef bool stream_full_step_fn(struct stream *stream, size_t at, const struct shmbloom_key *keys,
                                 uint8_t *answers);

HOT_INLINE struct stream_step stream_full(size_t at)
{
    return (struct stream_step){at, STREAM_BLOCK_KEYS, STREAM_BLOCK_KEYS, STREAM_BLOCK_KEYS};
}

/* How many of the keys are in the block that is `behind` blocks before the one at `at`. */
HOT_INLINE size_t stream_block_keys(size_t count, size_t at, size_t behind)
{
    size_t start = at - behind * STREAM_BLOCK_KEYS;
    if (at < behind * STREAM_BLOCK_KEYS || start >= count)
        return 0;
    return count - start < STREAM_BLOCK_KEYS ? count - start : STREAM_BLOCK_KEYS;
}

/* Up to STREAM_MOST_KEYS. The stream's seed and watch are set. False if the word has moved. */
HOT_INLINE bool stream_run(struct stream *stream, const struct layer *layer, bool filling,
                           stream_full_step_fn *full_step, const struct shmbloom_key *keys,
                           size_t count, uint8_t *answers)
{
    for (size_t at = 0; at < count + 2 * STREAM_BLOCK_KEYS; at += STREAM_BLOCK_KEYS) {
        struct stream_step step = {at, stream_block_keys(count, at, 0),
                                   stream_block_keys(count, at, 1),
                                   stream_block_keys(count, at, 2)};
        const struct shmbloom_key *block = step.hashing ? keys + at : keys;
        uint8_t *due =
            step.finishing && !filling ? answers + (at - 2 * STREAM_BLOCK_KEYS) : answers;
        if (step.finishing && !filling)
            fault_point("check.prefetched");
        stream->has_long_key = false;
        if (!(step.hashing == STREAM_BLOCK_KEYS && step.finishing
                  ? full_step(stream, at, block, due)
                  : stream_take_step(stream, step, filling, block, due)))
            return false;
        for (size_t i = 0; stream->has_long_key && i < step.hashing; i++)
            if (block[i].len > HASH_SHORT_BYTES)
                stream->hashes[i] = hash_long(block[i].data, block[i].len, stream->seed);
        if (step.hashing)
            spot_many(layer, stream->hashes, step.hashing, &stream->lines[at],
                      &stream->patterns[at]);
    }
    return true;
}

#endif
