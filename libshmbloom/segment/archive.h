/* The archive is what lets the journal size itself. It is a second, far larger ring of the same
 * slots, of which only the part in use is allocated. Writers copy the older half of the journal's
 * ring into it as they go, and punch what is no longer worth holding.
 *
 * Its invariant: every position before `end` is in the archive, or the archive's floor is at least
 * its stamp. Positions are closed before they are copied, so any number of writers can copy the
 * same ones, and one that stalls or dies holds up no other. It is read and written with system
 * calls, which fail cleanly on a full /dev/shm. Each slot carries its lap, so one that was punched
 * or overwritten is seen to be missing. */
#ifndef SHMBLOOM_ARCHIVE_H
#define SHMBLOOM_ARCHIVE_H

#include "os/compiler.h"
#include "os/file.h"
#include "segment/format.h"

/* Slots are copied this many at a time. A ring that has an archive holds at least eight steps. */
#define ARCHIVE_STEP_SLOTS ((size_t)512)

/* After this long a silent reader counts as gone. */
#define ARCHIVE_READER_PATIENCE_MS 60000

struct journal;
struct journal_entry;
struct journal_replay;

/* Whether the writer that claimed these positions should call archive_keep_up(): the one that
 * passes an eighth of the ring does, and every writer does once little of the ring is left. */
HOT_INLINE bool archive_is_due(const struct archive *archive, unsigned slot_bits, uint64_t from,
                               uint64_t to)
{
    uint64_t eighths_behind =
        (to - atomic_load_explicit(&archive->end, memory_order_relaxed)) >> (slot_bits - 3);
    return (from ^ to) >> (slot_bits - 3) || (eighths_behind >= 6 && eighths_behind <= 8);
}

/* Copy what is due, and punch what is no longer wanted. Takes no lock. */
void archive_keep_up(const struct journal *journal);

/* The latest stamp of an add that is neither here nor in the ring; INT64_MAX if it cannot tell. */
int64_t archive_floor_ms(const struct journal *journal);

/* Copy up to `most` positions, and return how many: none if it does not hold the first. */
size_t archive_read(const struct journal *journal, uint64_t position, struct journal_entry *entries,
                    size_t most);

/* The second half of journal_replay(), after the ring has been scanned. */
void archive_replay(const struct journal *journal, int64_t from_ms,
                    void (*visit)(void *context, uint64_t hash, int64_t stamp_ms), void *context,
                    struct journal_replay *replay);

/* The slots that it holds. */
uint64_t archive_slots(const struct journal *journal);

#endif
