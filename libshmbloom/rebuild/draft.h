/* The layers of a rebuild while no one else can see them, filled with plain stores. They are
 * pinned, since workers take the admin lock meanwhile. A process that is killed here leaves them
 * unlisted and unpinned, and the next holder of that lock punches them. */
#ifndef SHMBLOOM_DRAFT_H
#define SHMBLOOM_DRAFT_H

#include "layout/bulk.h"
#include "os/spool.h"
#include "segment/admin.h"
#include "segment/layer.h"

#define DRAFT_PENDING_HASHES 2048

/* Zero but for its first four members, it is empty. */
struct draft {
    struct admin *admin;
    const struct probe *probe;
    struct hasher hasher;
    struct state next; /* what the filter will be, but for its layers */
    uint32_t layer_count;
    unsigned pins;
    struct layer layers[SHMBLOOM_MAX_LAYERS]; /* oldest first */
    uint64_t room;                            /* keys that the last can still take */
    struct spool spool;                       /* the hashes fed while there was no layer */
    size_t pending_count;
    uint64_t pending[DRAFT_PENDING_HASHES];
};

/* Append an empty layer. If the admin lock was given up, it is taken again for that long. */
int draft_add_layer(struct draft *draft, struct layer_spec spec);

/* Give the draft another key rule than the filter's. It must have no layer yet. */
int draft_set_rule(struct draft *draft, const struct key_rule *rule);

/* Take a layer out again. It is punched when the draft has been freed. */
void draft_remove_layer(struct draft *draft, uint32_t index);

/* Append a layer for at least this many keys, if the filter's limit and the memory allow it. */
void draft_grow(struct draft *draft, uint64_t keys);

bool draft_holds(const struct draft *draft, uint64_t hash);

/* SHMBLOOM_E_LOCK_LOST if a layer has been punched, as it may be once the program has closed the
 * file, which drops the pins. */
int draft_verify(const struct draft *draft);

/* With the admin lock, which must not be paused again: move the layers behind any that the filter
 * has grown meanwhile, since a state lists its layers in the order of the file. */
int draft_move_to_end(struct draft *draft);

/* If the filter grows, a full layer is followed by another, as far as there is room for one.
 * @return 0 or -ENOMEM. */
int draft_feed(struct draft *draft, struct probe_source source, size_t count);

/* Put all that was fed into the layers, of which there must be one by now. 0 or
 * SHMBLOOM_E_CANCELLED. */
int draft_finish(struct draft *draft, const volatile sig_atomic_t *cancel);

void draft_free(struct draft *draft);

#endif
