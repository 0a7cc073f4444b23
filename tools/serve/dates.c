/* Finding out which logged adds a `from` file must have, across reboots.
 *
 * The library dates a file by its witnesses: sampled keys that were new when they were added. Those
 * go with the segment, and the adds that a new segment inherits count as made at its start. So
 * serve keeps the witnesses in its log, on the log's clock, and dates each file that it rebuilds
 * from by the same rule. The log then loses its old adds however often the host reboots. */
#include "serve/served_filter.h"

#include <string.h>

/* A crash loses the witnesses of this long, which only makes a file look older than it is. */
#define STORE_EVERY_MS (INT64_C(6) * 60 * 60 * 1000)

/* More than the segment's coarse clock lags by. */
#define CLOCK_MARGIN_MS 100

/* Files that have shown no new date for this long may never do so again. */
#define PATIENCE_MS (INT64_C(10) * 24 * 60 * 60 * 1000)

static bool keeps_dates(const struct served_filter *served)
{
    return served->origin == FROM_FILE && logs_adds(served);
}

static struct log_dates with_present_witnesses(const struct served_filter *served)
{
    struct log_dates dates = served->log.dates;
    shmbloom_replica_keep_witnesses(served->segment, &dates.witnesses,
                                    served->log.state.clock_offset_ms);
    return dates;
}

static void store(struct served_filter *served, const struct log_dates *dates)
{
    served->dates_stored_ms = record_now_ms(served);
    if (memcmp(dates, &served->log.dates, sizeof *dates) != 0)
        record_report(served, log_append_dates(&served->log, dates));
}

void dates_store(struct served_filter *served, bool only_if_due)
{
    if (!keeps_dates(served) ||
        (only_if_due && record_now_ms(served) - served->dates_stored_ms < STORE_EVERY_MS))
        return;
    struct log_dates dates = with_present_witnesses(served);
    store(served, &dates);
}

struct shmbloom_dating *dates_begin(const struct served_filter *served)
{
    struct shmbloom_dating *dating = NULL;
    if (keeps_dates(served)) {
        struct log_dates dates = with_present_witnesses(served);
        shmbloom_dating_begin(&dating, served->segment, &dates.witnesses);
    }
    return dating;
}

void dates_note_rebuild(struct served_filter *served, int64_t date_ms)
{
    if (!date_ms || !served->segment)
        return;
    int64_t cutoff_ms = date_ms - schedule_carry_ms(served->options) - CLOCK_MARGIN_MS;
    int64_t lost_ms = served->log.state.lost_ms;
    if (lost_ms && cutoff_ms > lost_ms)
        shmbloom_replica_set_unsure(served->segment, false);

    /* An export that is read page by page can hold a key and lack an earlier one. So a file's date
     * counts only once another has followed it, which holds keys from after the first was read. */
    struct log_dates dates = with_present_witnesses(served);
    if (date_ms <= dates.pending_read_ms)
        return;
    dates.settled_ms = dates.pending_ms < cutoff_ms ? dates.pending_ms : cutoff_ms;
    dates.pending_ms = cutoff_ms;
    dates.pending_read_ms = record_now_ms(served);
    store(served, &dates);
}

bool dates_are_advancing(const struct served_filter *served)
{
    int64_t read_ms = served->log.dates.pending_read_ms;
    return keeps_dates(served) && read_ms && served->log.state.stamp_ms - read_ms < PATIENCE_MS;
}
