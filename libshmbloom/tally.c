#include "tally.h"

#include <sys/mman.h>

struct tally *tally_new(void)
{
    struct tally *tally =
        mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (tally == MAP_FAILED)
        return NULL;
    madvise(tally, sizeof *tally, MADV_WIPEONFORK);
    return tally;
}

void tally_free(struct tally *tally)
{
    munmap(tally, sizeof *tally);
}

void tally_flush(struct tally *tally, struct header *header)
{
    for (int what = 0; what < COUNTED_THINGS; what++) {
        uint64_t sum = 0;
        for (int stripe = 0; stripe < TALLY_STRIPES; stripe++)
            sum += atomic_exchange_explicit(&tally->stripes[stripe].counts[what], 0,
                                            memory_order_relaxed);
        if (sum)
            atomic_fetch_add_explicit(&header->counts[what], sum, memory_order_relaxed);
    }
}
