#include "collate/coarsening.h"

/* The first place whose weight is not below this one. */
static size_t place_of(const struct coarsening *coarsening, uint32_t weight)
{
    size_t low = 0, high = coarsening->replaced.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (coarsening->replaced.at[middle] < weight)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void coarsening_apply(const struct coarsening *coarsening, struct span weights,
                      struct numbers *result)
{
    for (size_t i = 0; i < weights.count; i++) {
        size_t place = place_of(coarsening, weights.at[i]);
        if (place < coarsening->replaced.count && coarsening->replaced.at[place] == weights.at[i])
            numbers_append(result, sequences_get(&coarsening->replacements,
                                                 numbers_get(&coarsening->indexes, place)));
        else
            numbers_add(result, weights.at[i]);
    }
}

static void insert(struct numbers *numbers, size_t place, uint32_t number)
{
    numbers_add(numbers, number);
    if (!lists_are_whole())
        return;
    for (size_t i = numbers->count - 1; i > place; i--)
        numbers->at[i] = numbers->at[i - 1];
    numbers->at[place] = number;
}

/* Neither the weight nor any in its replacement has been replaced. */
static void replace(struct coarsening *coarsening, uint32_t weight, struct span replacement)
{
    struct sequences renewed = {0};
    for (size_t i = 0; i < sequences_count(&coarsening->replacements); i++) {
        struct span old = sequences_get(&coarsening->replacements, i);
        for (size_t j = 0; j < old.count; j++)
            numbers_append(&renewed.items, old.at[j] == weight ? replacement : SPAN_OF(old.at[j]));
        sequences_end(&renewed);
    }
    size_t place = place_of(coarsening, weight);
    insert(&coarsening->replaced, place, weight);
    insert(&coarsening->indexes, place, (uint32_t)sequences_count(&renewed));
    sequences_add(&renewed, replacement);
    sequences_free(&coarsening->replacements);
    coarsening->replacements = renewed;
}

static void strip_what_is_common(struct span *a, struct span *b)
{
    while (a->count && b->count && *a->at == *b->at) {
        *a = (struct span){a->at + 1, a->count - 1};
        *b = (struct span){b->at + 1, b->count - 1};
    }
    while (a->count && b->count && a->at[a->count - 1] == b->at[b->count - 1]) {
        a->count--;
        b->count--;
    }
}

static bool can_stand_for(const struct coarsening *coarsening, struct span one, struct span other)
{
    return one.count == 1 && *one.at != coarsening->space && !span_has(other, *one.at);
}

/* Replace one weight of two sequences that differ. Czech "ch" has a weight of its own, which
 * becomes those of c and h. Thai swaps a leading vowel with its consonant, so the vowel is erased.
 */
static void bring_closer(struct coarsening *coarsening, struct span joined, struct span actual)
{
    strip_what_is_common(&joined, &actual);
    if (can_stand_for(coarsening, actual, joined))
        replace(coarsening, *actual.at, joined);
    else if (can_stand_for(coarsening, joined, actual))
        replace(coarsening, *joined.at, actual);
    else if (joined.count || actual.count)
        replace(coarsening, joined.count ? *joined.at : *actual.at, (struct span){0});
}

bool coarsening_equates(const struct coarsening *coarsening, struct span a, struct span b)
{
    struct numbers coarse_a = {0}, coarse_b = {0};
    coarsening_apply(coarsening, a, &coarse_a);
    coarsening_apply(coarsening, b, &coarse_b);
    bool are_equal = spans_are_equal(numbers_span(&coarse_a), numbers_span(&coarse_b));
    numbers_free(&coarse_a);
    numbers_free(&coarse_b);
    return are_equal;
}

/* It ends, since each step leaves one weight fewer in the two. */
void coarsening_equate(struct coarsening *coarsening, struct span joined, struct span actual)
{
    while (lists_are_whole() && !coarsening_equates(coarsening, joined, actual)) {
        struct numbers coarse_joined = {0}, coarse_actual = {0};
        coarsening_apply(coarsening, joined, &coarse_joined);
        coarsening_apply(coarsening, actual, &coarse_actual);
        bring_closer(coarsening, numbers_span(&coarse_joined), numbers_span(&coarse_actual));
        numbers_free(&coarse_joined);
        numbers_free(&coarse_actual);
    }
}

void coarsening_free(struct coarsening *coarsening)
{
    numbers_free(&coarsening->replaced);
    numbers_free(&coarsening->indexes);
    sequences_free(&coarsening->replacements);
}
