/* Counts of answers. They gather in private memory, and reach the header once a tick and when the
 * handle is closed, so a check writes nothing shared. A killed process loses its last second's. */
#ifndef SHMBLOOM_TALLY_H
#define SHMBLOOM_TALLY_H

#include "os/compiler.h"
#include "segment/format.h"

#define TALLY_STRIPE_BITS 5

/* Counts only rise. A locked add would stop checks from overlapping their cache misses, so a thread
 * claims a stripe and writes it plainly. */
struct tally {
    uint64_t quick_checks; /* by the shortcut, and so without threads; none is "unknown" */
    uint64_t quick_maybes;
    uint64_t reported[COUNTED_THINGS];
    struct tally_stripe {
        alignas(LINE_BYTES) _Atomic uintptr_t owner;
        _Atomic uint64_t counts[COUNTED_THINGS];
    } stripes[1 << TALLY_STRIPE_BITS], crowd; /* for threads whose stripe is another's */
};

void tally_add_answers(struct tally *tally, const uint8_t *answers, size_t count);

/* The caller holds the process's mutex, or is the last to use the handle. */
void tally_flush(struct tally *tally, struct header *header);

HOT_INLINE void tally_add(struct tally *tally, enum counted what, uint64_t count)
{
    uintptr_t self = (uintptr_t)__builtin_thread_pointer();
    struct tally_stripe *stripe =
        &tally->stripes[self * UINT64_C(0x9e3779b97f4a7c15) >> (64 - TALLY_STRIPE_BITS)];
    uintptr_t owner = atomic_load_explicit(&stripe->owner, memory_order_relaxed);
    if (likely(owner == self) ||
        (!owner && atomic_compare_exchange_strong(&stripe->owner, &owner, self)))
        atomic_store_explicit(&stripe->counts[what],
                              atomic_load_explicit(&stripe->counts[what], memory_order_relaxed) +
                                  count,
                              memory_order_relaxed);
    else
        atomic_fetch_add_explicit(&tally->crowd.counts[what], count, memory_order_relaxed);
}

#endif
