/* Counts of answers. They gather in private memory, and reach the header once a tick and when the
 * handle is closed, so a check writes nothing shared. A killed process loses its last second's. */
#ifndef SHMBLOOM_TALLY_H
#define SHMBLOOM_TALLY_H

#include "compiler.h"
#include "format.h"

#include <pthread.h>

#define TALLY_STRIPES 16

struct tally {
    uint64_t quick_checks; /* by the shortcut, and so without threads; none is "unknown" */
    uint64_t quick_maybes;
    struct {
        alignas(LINE_BYTES) _Atomic uint64_t counts[COUNTED_THINGS];
    } stripes[TALLY_STRIPES];
};

void tally_flush(struct tally *tally, struct header *header);

HOT_INLINE void tally_add(struct tally *tally, bool threads, enum counted what, uint64_t count)
{
    if (threads) {
        uint64_t stripe = (uint64_t)pthread_self() * UINT64_C(0x9e3779b97f4a7c15) >> 60;
        atomic_fetch_add_explicit(&tally->stripes[stripe].counts[what], count,
                                  memory_order_relaxed);
    } else {
        *(uint64_t *)&tally->stripes[0].counts[what] += count; /* one instruction */
    }
}

#endif
