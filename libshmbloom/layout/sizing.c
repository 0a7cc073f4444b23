#include "layout/sizing.h"

#include <math.h>

/* A line fewer per key saves a cache miss, which is worth this much more memory. */
#define FEWER_LINES_PREMIUM 1.01

/* A layer takes a page anyway, and the rate of a smaller one varies too much. */
#define MIN_LINES 48

/* Beyond this load exp(-load) underflows, and a line passes every key anyway. */
#define SATURATED_KEYS_PER_LINE 700.0

#define KEYS_PER_JOURNAL_SLOT 16
#define LEAST_DEFAULT_JOURNAL_SLOTS (UINT64_C(1) << 12)
#define UNSIZED_JOURNAL_SLOTS (UINT64_C(1) << 14)
#define MOST_DEFAULT_JOURNAL_SLOTS (UINT64_C(1) << 18)

/* The chance that a line passes a stranger, when lines hold `load` keys on average.
 *
 * The keys in a line are Poisson. Each goes to a given word of a pair with chance 1/2, and then
 * misses a given bit of each half with chance q = 31/32. So with j keys, both bits that a stranger
 * asks of one pair are set with chance 1 - 2((1 + q)/2)^j + ((1 + q^2)/2)^j; a line has four pairs.
 * A load of 50.4, or 10.16 bits a key, gives 1%.
 *
 * With counters, every key goes to both words of a pair, and misses a given counter of each with
 * chance 15/16. A load of 11.2, or 45.7 bits a key, gives 1%. */
static double line_rate(double load, bool counting)
{
    if (load > SATURATED_KEYS_PER_LINE)
        return 1;
    const double q = 31.0 / 32;
    const double misses_one = counting ? 15.0 / 16 : (1 + q) / 2;
    const double misses_both = counting ? misses_one * misses_one : (1 + q * q) / 2;
    double chance_of_j = exp(-load);
    double one_clear = 1;
    double both_clear = 1;
    double rate = 0;
    int most_keys = (int)(load + 12 * sqrt(load)) + 30;
    for (int j = 1; j <= most_keys; j++) {
        chance_of_j *= load / j;
        one_clear *= misses_one;
        both_clear *= misses_both;
        double pair = 1 - 2 * one_clear + both_clear;
        rate += chance_of_j * (pair * pair) * (pair * pair);
    }
    return rate;
}

/* The highest load at which a line passes no more than `rate`. */
static double load_for(double rate, bool counting)
{
    double low = 0;
    double high = SATURATED_KEYS_PER_LINE;
    for (int step = 0; step < 36; step++) {
        double middle = (low + high) / 2;
        if (line_rate(middle, counting) <= rate)
            low = middle;
        else
            high = middle;
    }
    return low;
}

static double collision_rate(uint64_t keys)
{
    return ldexp((double)keys, -64);
}

bool sizing_is_attainable(uint64_t capacity, double rate)
{
    return collision_rate(capacity) < 0.99 * rate;
}

double sizing_rate(const struct layer_spec *spec, uint64_t keys)
{
    double per_line = line_rate((double)keys / (double)spec->part_lines, spec->counting);
    return fmin(1, pow(per_line, (double)spec->lines_per_key) + collision_rate(keys));
}

/* An add that meets a false positive sets no bit and is not counted: at a rate of 0.5, one in
 * seven. The margin keeps chance from making a layer look full before it is. */
static uint64_t full_count(const struct layer_spec *spec)
{
    const int steps = 8;
    double keys = (double)spec->capacity;
    double uncounted = 0;
    for (int i = 0; i < steps; i++)
        uncounted += keys / steps * sizing_rate(spec, (uint64_t)(keys * (i + 0.5) / steps));
    return (uint64_t)fmin(keys, ceil(1.003 * keys - uncounted + 4 * sqrt(uncounted)));
}

struct layer_spec sizing_layer(uint64_t capacity, double rate, bool counting)
{
    double budget = rate - (sizing_is_attainable(capacity, rate) ? collision_rate(capacity) : 0);
    double best_lines = INFINITY;
    uint64_t best_parts = 1;
    for (uint64_t parts = 1; parts <= MAX_LINES_PER_KEY; parts++) {
        double lines =
            (double)(parts * capacity) / load_for(pow(budget, 1 / (double)parts), counting);
        if (lines * FEWER_LINES_PREMIUM < best_lines) {
            best_lines = lines;
            best_parts = parts;
        }
    }
    /* The square root is for the variance of small layers. */
    double lines = fmax(best_lines + sqrt(best_lines) / 2, MIN_LINES);
    struct layer_spec spec = {
        .part_lines = (uint64_t)ceil(lines / (double)best_parts),
        .lines_per_key = best_parts,
        .capacity = capacity,
        .counting = counting,
    };
    spec.full_count = full_count(&spec);
    return spec;
}

uint64_t sizing_journal_slots(uint64_t asked, uint64_t capacity)
{
    if (!asked) {
        asked = capacity ? capacity / KEYS_PER_JOURNAL_SLOT : UNSIZED_JOURNAL_SLOTS;
        if (asked > MOST_DEFAULT_JOURNAL_SLOTS)
            asked = MOST_DEFAULT_JOURNAL_SLOTS;
        if (asked < LEAST_DEFAULT_JOURNAL_SLOTS)
            asked = LEAST_DEFAULT_JOURNAL_SLOTS;
    }
    uint64_t slots = MIN_JOURNAL_SLOTS;
    while (slots < asked)
        slots *= 2;
    return slots;
}
