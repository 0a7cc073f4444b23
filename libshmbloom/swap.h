/* Putting a new layer in place of the old ones, with no add lost:
 *
 *     [old...]  ->  [new, old...]  ->  replay the journal into new  ->  [new, kept...]
 *
 * Adds after the first publish write the new layer themselves. Earlier ones since the cut-off are
 * in the journal, unless it has wrapped; then they are in an old layer that was touched since the
 * cut-off, and that layer is kept. A process killed at any step leaves a list that holds every
 * key. */
#ifndef SHMBLOOM_SWAP_H
#define SHMBLOOM_SWAP_H

#include "admin.h"
#include "layer.h"

struct swap {
    const struct layer *layers; /* oldest first; the last takes the replay */
    uint32_t layer_count;
    int64_t cutoff_ms;
    struct state next; /* the state to end with, but for its layers */
};

/* How many layers the list can take, once those idle since the cut-off have left. */
uint32_t swap_room(const struct admin *admin, int64_t cutoff_ms);

/* The memory that a swap would release if it happened now. */
uint64_t swap_releasable_bytes(const struct admin *admin, int64_t cutoff_ms);

/* Put the new layers first, and replay. On error, -EMLINK or -ENOLCK, nothing changed. */
int swap_begin(struct admin *admin, const struct swap *swap, struct journal_replay *replay);

/* Publish `next` without the layers that may leave, and punch them. */
int swap_finish(struct admin *admin, const struct swap *swap, struct journal_replay replay);

/* Release the old layers for a swap whose process was killed after its first publish, so that they
 * do not take up the room of the next. */
int swap_resume(struct admin *admin);

#endif
