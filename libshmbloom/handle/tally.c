#include "handle/tally.h"

void tally_flush(struct tally *tally, struct header *header)
{
    uint64_t sums[COUNTED_THINGS] = {
        [COUNTED_ABSENT] = tally->quick_checks - tally->quick_maybes,
        [COUNTED_MAYBE] = tally->quick_maybes,
    };
    for (int what = 0; what < COUNTED_THINGS; what++) {
        sums[what] += atomic_load_explicit(&tally->crowd.counts[what], memory_order_relaxed);
        for (int i = 0; i < 1 << TALLY_STRIPE_BITS; i++)
            sums[what] +=
                atomic_load_explicit(&tally->stripes[i].counts[what], memory_order_relaxed);
        if (sums[what] != tally->reported[what])
            atomic_fetch_add_explicit(&header->counts[what], sums[what] - tally->reported[what],
                                      memory_order_relaxed);
        tally->reported[what] = sums[what];
    }
}
