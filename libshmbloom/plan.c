#include "plan.h"

#include "sizing.h"
#include "space.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#define STARTER_CAPACITY 65536

int plan_validate(const struct shmbloom_options *options)
{
    static const struct shmbloom_options defaults;
    double rate = options->error_rate;
    bool valid =
        options->capacity <= SHMBLOOM_MAX_CAPACITY &&
        (rate == 0 || (rate >= SHMBLOOM_MIN_ERROR_RATE && rate <= SHMBLOOM_MAX_ERROR_RATE)) &&
        (options->mode & ~0666U) == 0 && options->journal_slots <= SHMBLOOM_MAX_JOURNAL_SLOTS &&
        memcmp(options->reserved, defaults.reserved, sizeof defaults.reserved) == 0;
    return valid ? 0 : -EINVAL;
}

struct layer_spec plan_starter_layer(double error_rate)
{
    return sizing_layer(STARTER_CAPACITY, error_rate);
}

uint64_t plan_segment_bytes(uint64_t journal_slots, const struct layer_spec *spec)
{
    return space_needed(HEADER_BYTES) + space_needed(format_journal_bytes(journal_slots)) +
           space_needed(format_layer_bytes(spec));
}

int shmbloom_plan(const struct shmbloom_options *options, struct shmbloom_plan *plan)
{
    if (!options || !plan || options->capacity == 0 || plan_validate(options) != 0)
        return -EINVAL;
    uint64_t capacity = options->capacity;
    double rate = plan_rate_or(options, SHMBLOOM_DEFAULT_ERROR_RATE);
    struct layer_spec spec = sizing_layer(capacity, rate);
    uint64_t segment_bytes =
        plan_segment_bytes(sizing_journal_slots(options->journal_slots, capacity), &spec);
    double bits = ceil(-(double)capacity * log(rate) / (M_LN2 * M_LN2));
    struct space space = space_measure(-1);
    *plan = (struct shmbloom_plan){
        .error_rate = rate,
        .textbook_bits = (uint64_t)bits,
        .textbook_hashes = (uint32_t)fmax(1, round(bits / (double)capacity * M_LN2)),
        .lines_per_key = (uint32_t)spec.lines_per_key,
        .filter_bytes = format_layer_bytes(&spec),
        .segment_bytes = segment_bytes,
        .peak_bytes = segment_bytes + space_needed(format_layer_bytes(&spec)),
        .spare_bytes = SPACE_SPARE_BYTES,
        .shm_total_bytes = space.total_bytes,
        .shm_free_bytes = space.free_bytes,
        .attainable = sizing_is_attainable(capacity, rate),
    };
    return 0;
}

double shmbloom_plan_rate(const struct shmbloom_plan *plan, uint64_t keys)
{
    if (plan->lines_per_key == 0)
        return 1;
    uint64_t lines = (plan->filter_bytes - sizeof(struct layer_head)) / LINE_BYTES;
    struct layer_spec spec = {
        .part_lines = lines / plan->lines_per_key,
        .lines_per_key = plan->lines_per_key,
    };
    return sizing_rate(&spec, keys);
}
