/* Judging a rebuild's source: its time, the cut-off that follows, and whether it looks whole.
 *
 * An add may be dropped only if the source is known to be younger. So the cut-off for a source of
 * unknown age starts at the last time that adds were dropped on purpose, and moves only as far as
 * the source's own keys bear out; see witness.h. */
#ifndef SHMBLOOM_SOURCE_H
#define SHMBLOOM_SOURCE_H

#include "rebuild/swap.h"
#include "segment/witness.h"

enum source_age {
    SOURCE_CURRENT, /* it is read after the rebuild begins */
    SOURCE_DATED,
    SOURCE_UNDATED,
    SOURCE_OWN, /* an earlier snapshot of this very filter, which vouches for nothing new */
};

struct source {
    enum source_age age;
    bool is_whole_truth; /* it has no carry */
    int64_t time_ms;     /* if it is undated, the latest that it can be from */
    int64_t carry_ms;
    struct carry carry;
    double max_shrink_percent;
    bool allow_empty;
    struct witnesses witnesses; /* none unless it is undated */
};

/* -EINVAL if `undated_ms` is out of range, or SHMBLOOM_E_FUTURE_SOURCE. */
int source_validate(const struct shmbloom_rebuild_options *options);

/* Fix the times. SHMBLOOM_E_OLD_SOURCE, with `older_by_ms`, if the source is too old to hold what
 * it must. */
int source_begin(struct source *source, const struct admin *admin,
                 const struct shmbloom_rebuild_options *options, int64_t *older_by_ms);

/* Once it has all been read: move the cut-off as far as its keys bear out.
 * @return 0, SHMBLOOM_E_EMPTY_SOURCE if the source was empty, or SHMBLOOM_E_SHORT_SOURCE if it has
 * shrunk too much. */
int source_judge(struct source *source, uint64_t keys, uint64_t previous_keys);

/* SHMBLOOM_E_OLD_SOURCE if adds since the cut-off are neither in the journal nor in any layer. */
int source_check_gap(const struct source *source, const struct state *state, bool journal_complete);

/* Whether the filter may answer once it has this source's keys. */
bool source_is_sure(const struct source *source, const struct history *history);

/* Tell the archive what the next rebuild will want, if its source is like this one. */
void source_plan_archive(const struct source *source, const struct state *state,
                         struct archive *archive);

/* Note what the source has vouched for. */
void source_record(const struct source *source, struct history *history);

#endif
