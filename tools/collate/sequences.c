#include "collate/sequences.h"

#include <stdlib.h>
#include <string.h>

static _Thread_local bool has_run_out;

bool lists_are_whole(void)
{
    return !has_run_out;
}

void lists_begin(void)
{
    has_run_out = false;
}

bool spans_are_equal(struct span a, struct span b)
{
    return a.count == b.count && (!a.count || memcmp(a.at, b.at, a.count * sizeof *a.at) == 0);
}

bool span_has(struct span span, uint32_t number)
{
    for (size_t i = 0; i < span.count; i++)
        if (span.at[i] == number)
            return true;
    return false;
}

static bool grow(struct numbers *numbers)
{
    size_t room = numbers->room ? 2 * numbers->room : 8;
    uint32_t *at = has_run_out ? NULL : reallocarray(numbers->at, room, sizeof *at);
    if (!at) {
        has_run_out = true;
        return false;
    }
    numbers->at = at;
    numbers->room = room;
    return true;
}

void numbers_add(struct numbers *numbers, uint32_t number)
{
    if (numbers->count < numbers->room || grow(numbers))
        numbers->at[numbers->count++] = number;
}

void numbers_append(struct numbers *numbers, struct span span)
{
    for (size_t i = 0; i < span.count; i++)
        numbers_add(numbers, span.at[i]);
}

uint32_t numbers_get(const struct numbers *numbers, size_t index)
{
    return index < numbers->count ? numbers->at[index] : 0;
}

struct span numbers_span(const struct numbers *numbers)
{
    return (struct span){numbers->at, numbers->count};
}

void numbers_free(struct numbers *numbers)
{
    free(numbers->at);
    *numbers = (struct numbers){0};
}

void sequences_end(struct sequences *sequences)
{
    numbers_add(&sequences->ends, (uint32_t)sequences->items.count);
}

void sequences_add(struct sequences *sequences, struct span span)
{
    numbers_append(&sequences->items, span);
    sequences_end(sequences);
}

size_t sequences_count(const struct sequences *sequences)
{
    return sequences->ends.count;
}

struct span sequences_get(const struct sequences *sequences, size_t index)
{
    if (index >= sequences->ends.count || !sequences->items.at)
        return (struct span){0};
    size_t start = index ? sequences->ends.at[index - 1] : 0;
    return (struct span){sequences->items.at + start, sequences->ends.at[index] - start};
}

void sequences_truncate(struct sequences *sequences, size_t count)
{
    if (count > sequences->ends.count)
        return;
    sequences->ends.count = count;
    sequences->items.count = count ? sequences->ends.at[count - 1] : 0;
}

void sequences_free(struct sequences *sequences)
{
    numbers_free(&sequences->items);
    numbers_free(&sequences->ends);
}
