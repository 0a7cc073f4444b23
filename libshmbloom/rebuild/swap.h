/* Putting a new layer in place of the old ones, with no add lost:
 *
 *     [old...]  ->  [new, old...]  ->  replay the journal into new  ->  [new, kept...]
 *
 * Adds after the first publish write the new layer themselves. Earlier ones since the cut-off are
 * in the journal, unless it has lost some; then they are in an old layer that was touched since the
 * cut-off, and that layer is kept. A process killed at any step leaves a list that holds every
 * key. */
#ifndef SHMBLOOM_SWAP_H
#define SHMBLOOM_SWAP_H

#include "segment/admin.h"
#include "segment/layer.h"

/* Which adds a swap carries over. */
struct carry {
    int64_t cutoff_ms;      /* it must keep every add stamped at or after this */
    int64_t replay_from_ms; /* no later than that; it also keeps those that the journal has */
    bool drops_restored;    /* the keys of an earlier restore do not count as adds */
};

struct swap {
    const struct layer *layers; /* oldest first; the last takes the replay */
    uint32_t layer_count;
    struct carry carry;
    struct state next; /* the state to end with, but for its layers */
    bool brings_adds;  /* the new layers hold adds that they did not get from the journal */
    /* swap_begin() sets these. */
    uint64_t carried_adds;
    int64_t floor_ms; /* the new layers hold every later add */
    int64_t began_ms;
    int64_t kept_floor_ms;      /* as the state had it then */
    uint64_t generation_offset; /* of the oldest layer that was not a kept one then */
};

/* The layers that a swap would have to keep if it happened now, in a list that has nothing else. */
void swap_foresee(struct state *kept, const struct admin *admin, struct carry carry);

/* Whether the journal holds every add that must be carried. */
bool swap_journal_reaches(const struct admin *admin, struct carry carry);

/* Put the new layers first, and replay. On error, SHMBLOOM_E_TOO_MANY_LAYERS or
 * SHMBLOOM_E_LOCK_LOST, no key has changed. */
int swap_begin(struct admin *admin, struct swap *swap);

/* In place of swap_begin(), if `next` has another key rule: publish the new layers alone, not
 * loaded, and set `lost_ms` in `next` to the latest add that was made before. */
int swap_begin_anew(struct admin *admin, struct swap *swap);

/* Publish `next` without the layers that may leave, and punch them. */
int swap_finish(struct admin *admin, const struct swap *swap);

/* Release the old layers for a swap whose process was killed after its first publish, so that they
 * do not take up the room of the next. */
int swap_resume(struct admin *admin);

#endif
