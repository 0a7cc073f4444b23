#include "journal.h"

#include <errno.h>

bool journal_reaches(const struct journal *journal, int64_t cutoff_ms)
{
    return atomic_load(&journal->header->journal_floor_ms) < cutoff_ms;
}

bool journal_is_unused(const struct journal *journal)
{
    return atomic_load(&journal->header->journal_head) == 0;
}

struct journal_replay journal_replay(const struct journal *journal, int64_t cutoff_ms,
                                     journal_visitor *visit, void *context)
{
    struct journal_replay replay = {0};
    uint64_t used = atomic_load(&journal->header->journal_head);
    if (used >> journal->slot_bits)
        used = UINT64_C(1) << journal->slot_bits;

    for (uint64_t i = 0; i < used; i++) {
        /* If the slot changes between the two loads, the floor covers the entry that left. */
        int64_t stamp_ms = journal_stamp_of(atomic_load(&journal->slots[i].mark));
        if (stamp_ms < cutoff_ms)
            continue;
        replay.entries++;
        if (visit)
            visit(context, atomic_load(&journal->slots[i].hash), stamp_ms);
    }
    /* [floor] Pairs with journal_try_write(). */
    replay.complete = journal_reaches(journal, cutoff_ms);
    return replay;
}

/* A position that was claimed and not written is closed, so that its writer, if it is alive, claims
 * one that is still to be read. Waiting for it could be for ever. */
int journal_tail(const struct journal *journal, uint64_t *position, uint64_t end, uint64_t *hashes,
                 int room)
{
    int count = 0;
    if (end > *position && (end - *position - 1) >> journal->slot_bits)
        return -EOVERFLOW;
    for (uint64_t at = *position; at < end && count < room; *position = ++at) {
        const union journal_slot *slot = journal_slot_at(journal, at);
        uint64_t lap = journal_lap_at(journal, at);
        if ((atomic_load(&slot->mark) & JOURNAL_LAP_MASK) != lap)
            journal_try_write(journal, at, 0, JOURNAL_NOT_LOCAL);
        uint64_t mark = atomic_load(&slot->mark);
        hashes[count] = atomic_load(&slot->hash);
        if ((mark & JOURNAL_LAP_MASK) != lap || atomic_load(&slot->mark) != mark)
            return -EOVERFLOW;
        count += !(mark & JOURNAL_NOT_LOCAL);
    }
    return count;
}
