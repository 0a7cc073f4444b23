/* From a caller's options to sizes. */
#ifndef SHMBLOOM_PLAN_H
#define SHMBLOOM_PLAN_H

#include "format.h"

/* -EINVAL if an option is out of range. A capacity of 0 passes. */
int plan_validate(const struct shmbloom_options *options);

static inline double plan_rate_or(const struct shmbloom_options *options, double fallback)
{
    return options->error_rate > 0 ? options->error_rate : fallback;
}

/* The small layer that takes adds while a filter is not loaded. */
struct layer_spec plan_starter_layer(double error_rate);

/* What a segment with this journal and this one layer allocates. */
uint64_t plan_segment_bytes(uint64_t journal_slots, const struct layer_spec *spec);

#endif
