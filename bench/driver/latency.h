/* The time of each single check, while another processor rebuilds a filter or is merely busy. */
#ifndef BENCH_LATENCY_H
#define BENCH_LATENCY_H

#include "entrant.h"
#include "keys.h"

struct latency_load {
    struct entrant *rebuilt; /* NULL to spin */
    struct sizing sizing;
    uint64_t least_ms;
};

/* Each includes one reading of the clock. */
struct latency {
    uint64_t p50_ns, p99_ns, p999_ns;
};

/* Goes on for `least_ms`, and until two rebuilds have been swapped in. */
struct latency latency_run(struct entrant *who, const struct key_list *list,
                           const struct latency_load *load);

#endif
