#include "tally.h"

void tally_flush(struct tally *tally, struct header *header)
{
    tally_add(tally, true, COUNTED_ABSENT, tally->quick_checks - tally->quick_maybes);
    tally_add(tally, true, COUNTED_MAYBE, tally->quick_maybes);
    tally->quick_checks = tally->quick_maybes = 0;
    for (int what = 0; what < COUNTED_THINGS; what++) {
        uint64_t sum = 0;
        for (int stripe = 0; stripe < TALLY_STRIPES; stripe++)
            sum += atomic_exchange_explicit(&tally->stripes[stripe].counts[what], 0,
                                            memory_order_relaxed);
        if (sum)
            atomic_fetch_add_explicit(&header->counts[what], sum, memory_order_relaxed);
    }
}
