/* A rebuild: lock, fix the cut-off, fill a draft, judge the source, swap. Until the swap nothing is
 * published, unless the caller allowed going offline to make room. */
#ifndef SHMBLOOM_REBUILD_H
#define SHMBLOOM_REBUILD_H

#include "access.h"
#include "draft.h"
#include "source.h"

struct shmbloom_rebuild {
    struct admin admin;
    struct source source;
    struct access access;
    struct shmbloom_rebuild_report report;
    const volatile sig_atomic_t *cancel;
    bool offline;
    bool created; /* the filter, which goes again if this fails */
    int feed_error;
    int64_t began_ms;
    int64_t floor_ms; /* the draft holds adds up to this time that the journal has not met; or 0 */
    struct draft draft;
};

/* Lock the filter, of any kind, and fix the cut-off. The draft is left empty. Unless this fails
 * with -ENOMEM, `*out` is set, and is for rebuild_end() whatever the result. */
int rebuild_start(struct shmbloom_rebuild **out, struct shmbloom *filter,
                  const struct shmbloom_rebuild_options *options, bool may_create);

/* See that layers of this size can be allocated, going offline if need be and allowed. */
int rebuild_make_room(struct shmbloom_rebuild *rebuild, uint64_t bytes);

/* Swap the draft in, unless there is an error already; then report, and free the rebuild. */
int rebuild_end(struct shmbloom_rebuild *rebuild, int error,
                struct shmbloom_rebuild_report *report);

#endif
