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

/* "Maybe" is 1 and "unknown" 2. Sums of 16 bits take the fewest instructions, so it goes in steps.
 */
void tally_add_answers(struct tally *tally, const uint8_t *answers, size_t count)
{
    for (size_t done = 0; done < count; done += INT16_MAX) {
        size_t step = count - done < INT16_MAX ? count - done : INT16_MAX;
        uint16_t sum = 0;
        uint8_t any = 0;
        uint64_t unknown = 0;
        for (size_t i = done; i < done + step; i++) {
            sum = (uint16_t)(sum + answers[i]);
            any |= answers[i];
        }
        if (any & SHMBLOOM_UNKNOWN) {
            for (size_t i = done; i < done + step; i++)
                unknown += answers[i] == SHMBLOOM_UNKNOWN;
            tally_add(tally, COUNTED_UNKNOWN, unknown);
        }
        tally_add(tally, COUNTED_ABSENT, step + unknown - sum);
        tally_add(tally, COUNTED_MAYBE, sum - 2 * unknown);
    }
}
