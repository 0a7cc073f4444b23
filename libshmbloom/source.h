/* Judging a rebuild's source: its time, the cut-off that follows, and whether it looks whole. */
#ifndef SHMBLOOM_SOURCE_H
#define SHMBLOOM_SOURCE_H

#include "admin.h"

struct source {
    int64_t time_ms;
    int64_t cutoff_ms; /* the rebuild keeps every add stamped at or after this */
    int64_t carry_ms;
    double max_shrink_percent;
    bool allow_empty;
};

/* -EINVAL if an option about the source is out of range. */
int source_validate(const struct shmbloom_rebuild_options *options);

/* Fix the times. -ESTALE, with `older_by_ms`, if the source is too old to hold what it must. */
int source_begin(struct source *source, const struct admin *admin,
                 const struct shmbloom_rebuild_options *options, int64_t *older_by_ms);

/* @return 0, -ENOMSG if the source was empty, or -ERANGE if it has shrunk too much. */
int source_judge(const struct source *source, uint64_t keys, uint64_t previous_keys);

/* -ESTALE if adds since the cut-off are neither in the journal nor in any layer. */
int source_check_gap(const struct source *source, const struct state *state, bool journal_complete);

#endif
