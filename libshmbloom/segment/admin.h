/* Holding the admin lock. Its holder alone appends, publishes and punches.
 *
 * Taking the lock and giving it up both punch every range that the current state does not list and
 * no one has pinned, so whatever a killed or failed holder left behind needs no other clean-up.
 *
 * Long work also takes the rebuild lock, which keeps other long work out. It gives up the admin
 * lock while it reads a source, so that workers can still grow the filter. */
#ifndef SHMBLOOM_ADMIN_H
#define SHMBLOOM_ADMIN_H

#include "segment/state.h"

struct admin {
    struct segment *segment;
    struct state state;  /* the current one */
    uint64_t lock_count; /* the header's, as of taking the lock */
    uint64_t generation;
    bool is_long;
    bool is_paused;
};

/* With LOCK_REBUILD, take both locks, and wait some seconds for a worker that has the admin lock.
 * No one else waits at all.
 * @return 0, -EBUSY, or an error of state_read(). The state may be a dropped one. */
int admin_lock(struct admin *admin, struct segment *segment, enum lock lock);

/* Give up the admin lock, and keep the rebuild lock. Pin any unlisted layer first. */
void admin_pause(struct admin *admin);

/* Take the admin lock again if it was given up, and read the state anew.
 * @return as admin_lock(), or SHMBLOOM_E_LOCK_LOST if the rebuild lock has passed to another
 * meanwhile. */
int admin_resume(struct admin *admin);

/* Open the spare, if there is one, so that the list no longer changes without the lock. */
int admin_settle(struct admin *admin);

/* Whether this process still holds the lock: a child of fork() does not, nor does a program that
 * closed a descriptor of the file once another has taken the lock since. */
bool admin_holds_lock(const struct admin *admin);

/* Publish `state`. @return 0 or SHMBLOOM_E_LOCK_LOST. */
int admin_publish(struct admin *admin, const struct state *state);

/* Punch every range that the state does not list and no one has pinned. */
void admin_sweep(const struct admin *admin);

void admin_unlock(struct admin *admin);

/* Whether a sweep would now free a range that was pinned at the last one. */
bool admin_sweep_is_due(const struct segment *segment);

/* Free all but the header of a segment that has lost its name. */
void admin_punch_if_unlinked(const struct file *file);

/* Sweep if the lock is free, or if the filter was dropped and unlinked, which needs no lock. */
void admin_try_sweep(struct segment *segment);

#endif
