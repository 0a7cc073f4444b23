/* Waiting until the other hosts have this host's adds. A waiter raises `awaited` to the journal's
 * head, and the replicator raises `confirmed` once every host has the entries before that. */
#include "handle/view.h"

#include <errno.h>

#define POLL_NS 100000

int shmbloom_wait_begin(struct shmbloom *filter, struct shmbloom_ticket *ticket)
{
    struct segment *segment;
    int error = filter->writable ? view_take_segment(filter, &segment) : -EROFS;
    if (error)
        return error;
    struct header *header = segment->header;
    bool is_replicated = atomic_load(&header->state_word) & WORD_REPLICATED;
    uint64_t position = is_replicated ? atomic_load(&header->journal_head) : 0;
    uint64_t awaited = atomic_load(&header->awaited);
    while (awaited < position &&
           !atomic_compare_exchange_weak(&header->awaited, &awaited, position))
        continue;
    *ticket = (struct shmbloom_ticket){segment->settings.identity, position};
    segment_release(segment);
    return 0;
}

int shmbloom_wait_poll(struct shmbloom *filter, const struct shmbloom_ticket *ticket)
{
    if (!ticket->position)
        return 0;
    bool threads = view_has_threads();
    const struct segment *segment = view_enter(filter, threads)->segment;
    int result = SHMBLOOM_E_REPLACED;
    if (segment && segment->settings.identity == ticket->identity)
        result = atomic_load(&segment->header->confirmed) < ticket->position ? -EBUSY : 0;
    view_leave(threads);
    return result;
}

int shmbloom_wait(struct shmbloom *filter, uint64_t timeout_ms)
{
    struct shmbloom_ticket ticket;
    int64_t began_ms = clock_read_ms(CLOCK_MONOTONIC);
    int error = shmbloom_wait_begin(filter, &ticket);
    if (error)
        return error;
    while ((error = shmbloom_wait_poll(filter, &ticket)) == -EBUSY) {
        if ((uint64_t)(clock_read_ms(CLOCK_MONOTONIC) - began_ms) >= timeout_ms)
            return -ETIMEDOUT;
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
    }
    return error;
}
