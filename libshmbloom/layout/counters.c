/* The cold operations of the layout that counters.h describes. */
#include "layout/counters.h"

#include "layout/layout.h"
#include "layout/sizing.h"

#include <math.h>

/* A key goes to both words of a pair, and misses a given counter of each with chance 15/16. A load
 * of 11.2 keys a line, or 45.7 bits a key, gives 1%. */
#define MISSES_A_COUNTER (15.0 / 16)
static const struct line_model model = {
    .layout = LAYOUT_COUNTERS,
    .misses_one = MISSES_A_COUNTER,
    .misses_both = MISSES_A_COUNTER * MISSES_A_COUNTER,
};

static struct layer_spec size(uint64_t capacity, double rate)
{
    return sizing_layer(&model, capacity, rate);
}

static double rate(const struct layer_spec *spec, uint64_t keys)
{
    return sizing_rate(&model, spec, keys);
}

static int counters_in_use(uint64_t word)
{
    word |= word >> 2;
    return __builtin_popcountll((word | word >> 1) & UINT64_C(0x1111111111111111));
}

static struct line_sample sample(const uint64_t line[LINE_WORDS])
{
    struct line_sample sample = {.passing = 1};
    for (unsigned word = 0; word < LINE_WORDS; word++) {
        double in_use = counters_in_use(line[word]) / 16.0;
        sample.passing *= in_use;
        sample.fill += in_use / LINE_WORDS;
    }
    return sample;
}

/* Add sixteen counters to sixteen, each up to where it sticks. */
static void add_word(_Atomic uint64_t *word, uint64_t addend)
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

static void merge(const struct layer *to, const struct layer *from)
{
    for (uint64_t i = 0; i < layer_line_count(&to->spec) * LINE_WORDS; i++)
        add_word(&layer_words(to)[i],
                 atomic_load_explicit(&layer_words(from)[i], memory_order_relaxed));
}

/* A key that is added again is counted again, and uses no more counters. */
static double most_keys(const struct layer_spec *spec, double fill)
{
    (void)spec;
    (void)fill;
    return INFINITY;
}

const struct layout layout_counters = {size, rate, sizing_is_valid, sample, merge, most_keys};
