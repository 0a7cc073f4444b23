/* The layers of a rebuild while no one else can see them, filled with plain stores. A process that
 * is killed here leaves them unlisted, and the next holder of the admin lock punches them. */
#ifndef SHMBLOOM_DRAFT_H
#define SHMBLOOM_DRAFT_H

#include "admin.h"
#include "layer.h"
#include "spool.h"

#define DRAFT_PENDING_HASHES 2048

/* Zero but for its first four members, it is empty. */
struct draft {
    const struct admin *admin;
    const struct probe *probe;
    struct state next; /* what the filter will be, but for its layers */
    uint32_t most_layers;
    uint32_t layer_count;
    struct layer layers[SHMBLOOM_MAX_LAYERS]; /* oldest first */
    uint64_t room;                            /* keys that the last can still take */
    struct spool spool;                       /* the hashes fed while there was no layer */
    size_t pending_count;
    uint64_t pending[DRAFT_PENDING_HASHES];
};

/* Append an empty layer. */
int draft_add_layer(struct draft *draft, struct layer_spec spec);

/* If the filter grows, a full layer is followed by another, as far as there is room for one.
 * @return 0 or -ENOMEM. */
int draft_feed(struct draft *draft, const struct shmbloom_key *keys, size_t count);

/* Put all that was fed into the layers, of which there must be one by now. 0 or -ECANCELED. */
int draft_finish(struct draft *draft, const volatile sig_atomic_t *cancel);

uint64_t draft_bytes(const struct draft *draft);

void draft_free(struct draft *draft);

#endif
