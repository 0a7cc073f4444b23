/* A turn at the admin lock. Its holder alone appends, publishes and punches.
 *
 * Taking the lock and giving it up both punch every range that the current state does not list,
 * so whatever a killed or failed holder left behind needs no other clean-up. */
#ifndef SHMBLOOM_ADMIN_H
#define SHMBLOOM_ADMIN_H

#include "state.h"

struct admin {
    struct segment *segment;
    struct state state; /* the current one */
    uint64_t turn;
    uint64_t generation;
};

/* A long holder waits some seconds for a brief one; no one else waits at all.
 * @return 0, -EBUSY, or an error of state_read(). The state may be a dropped one. */
int admin_lock(struct admin *admin, struct segment *segment, enum lock_kind kind);

/* Open the spare, if there is one, so that the list no longer changes without the lock. */
int admin_settle(struct admin *admin);

/* Whether this process still holds the lock: a child of fork() does not, nor does a program that
 * closed a descriptor of the file once another has taken the lock since. */
bool admin_holds_lock(const struct admin *admin);

/* Publish `state`. @return 0 or -ENOLCK. */
int admin_publish(struct admin *admin, const struct state *state);

/* Punch every range that the state does not list, even a layer that the caller is filling. */
void admin_sweep(const struct admin *admin);

void admin_unlock(struct admin *admin);

/* Sweep if the lock is free, or if the filter was dropped and unlinked, which needs no lock. */
void admin_try_sweep(struct segment *segment);

#endif
