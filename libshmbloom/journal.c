#include "journal.h"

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
