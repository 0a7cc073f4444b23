/* A counting layer: the same spots and patterns, with a 4-bit counter in place of each bit. So a
 * line becomes four cache lines, one for each pair, and each half of a word becomes two words.
 *
 * A counter that reaches 15 sticks, since from then on no one knows how many keys it stands for. */
#ifndef SHMBLOOM_COUNTERS_H
#define SHMBLOOM_COUNTERS_H

#include "fault.h"
#include "spot.h"

#define COUNTER_STUCK 15
#define COUNTERS_PER_LINE (2 * LINE_PAIRS)

struct counter {
    _Atomic uint64_t *word;
    unsigned shift;
};

HOT_INLINE struct spot counters_spot(const struct layer *layer, uint64_t part, uint64_t from)
{
    return spot_of_width(layer, part, from, LINE_PAIRS * LINE_WORDS);
}

/* One of a key's counters at a spot: that of half `index % 2` in pair `index / 2`. */
HOT_INLINE struct counter counter_at(struct spot spot, unsigned index)
{
    unsigned pair = index / 2;
    unsigned half = index % 2;
    unsigned word = line_word_index(spot.pattern, pair) / LINE_PAIRS;
    unsigned bit = (unsigned)(spot.pattern >> (32 * half + 5 * pair)) & 31;
    return (struct counter){spot.line + pair * LINE_WORDS + word * 4 + half * 2 + bit / 16,
                            bit % 16 * 4};
}

HOT_INLINE unsigned counter_value(struct counter counter)
{
    return atomic_load_explicit(counter.word, memory_order_relaxed) >> counter.shift &
           COUNTER_STUCK;
}

/* Add 1 or -1, unless the counter is stuck or would go below 0. Returns its value before. */
HOT_INLINE unsigned counter_change(struct counter counter, int by)
{
    uint64_t word = atomic_load(counter.word);
    for (;;) {
        unsigned value = word >> counter.shift & COUNTER_STUCK;
        if (value == COUNTER_STUCK || (by < 0 && value == 0) ||
            atomic_compare_exchange_weak(counter.word, &word,
                                         word + ((uint64_t)by << counter.shift)))
            return value;
    }
}

/* Add sixteen counters to sixteen, each up to where it sticks. */
static inline void counters_add_word(_Atomic uint64_t *word, uint64_t addend)
{
    const uint64_t tops = UINT64_C(0x8888888888888888);
    uint64_t seen = atomic_load(word);
    while (addend) {
        uint64_t low_sums = (seen & ~tops) + (addend & ~tops);
        uint64_t carries = ((seen & addend) | ((seen | addend) & low_sums)) & tops;
        uint64_t sums = (low_sums ^ ((seen ^ addend) & tops)) | (carries >> 3) * COUNTER_STUCK;
        if (atomic_compare_exchange_weak(word, &seen, sums))
            return;
    }
}

HOT_INLINE void counters_prefetch(const struct layer *layer, uint64_t hash)
{
    struct spot spot = counters_spot(layer, 0, hash);
    for (unsigned pair = 0; pair < LINE_PAIRS; pair++, spot.line += LINE_WORDS)
        spot_prefetch(spot);
}

/* All of a key's counters. Returns how many. */
HOT_INLINE unsigned counters_find(const struct layer *layer, uint64_t hash,
                                  struct counter counters[MAX_LINES_PER_KEY * COUNTERS_PER_LINE])
{
    struct spot spot = {.pattern = hash};
    unsigned count = 0;
    for (uint64_t part = 0; part < layer->spec.lines_per_key; part++) {
        spot = counters_spot(layer, part, spot.pattern);
        for (unsigned index = 0; index < COUNTERS_PER_LINE; index++)
            counters[count++] = counter_at(spot, index);
    }
    return count;
}

static inline bool counters_hold(const struct layer *layer, uint64_t hash)
{
    struct spot spot = {.pattern = hash};
    bool holds = true;
    for (uint64_t part = 0; holds && part < layer->spec.lines_per_key; part++) {
        spot = counters_spot(layer, part, spot.pattern);
        for (unsigned index = 0; index < COUNTERS_PER_LINE; index++)
            holds &= counter_value(counter_at(spot, index)) != 0;
    }
    return holds;
}

/* Count a key, present or not. As with bits, the last counter that was seen at zero is left for
 * last, and only the caller that raises it from zero hears true. */
static inline bool counters_raise(const struct layer *layer, uint64_t hash)
{
    struct counter counters[MAX_LINES_PER_KEY * COUNTERS_PER_LINE];
    unsigned count = counters_find(layer, hash, counters);
    unsigned last = count;
    for (unsigned i = 0; i < count; i++)
        last = counter_value(counters[i]) ? last : i;
    for (unsigned i = 0; i < count; i++)
        if (i != last)
            counter_change(counters[i], 1);
    fault_point("add.last_word");
    return last < count && counter_change(counters[last], 1) == 0;
}

static inline void counters_lower(const struct layer *layer, uint64_t hash)
{
    struct counter counters[MAX_LINES_PER_KEY * COUNTERS_PER_LINE];
    unsigned count = counters_find(layer, hash, counters);
    for (unsigned i = 0; i < count; i++) {
        counter_change(counters[i], -1);
        fault_point("remove.lowering");
    }
}

#endif
