/* Jobs that stream a snapshot to or from Redis, each over a connection of its own. */
#ifndef FLEET_TRANSFER_H
#define FLEET_TRANSFER_H

#include "fleet/wire.h"
#include "options/options.h"

struct transfer {
    const struct options *options;
    struct blob *blob;     /* an upload sets its `chunks`, so that must be in shared memory */
    int64_t keep_since_ms; /* a restore keeps the adds that this host has taken since; 0 for all */
    bool is_whole;
};

/* Beside EXIT_OK and EXIT_ERROR: Redis no longer has a chunk, or what it has is no snapshot, or is
 * a patch with more layers than this host can ever make room for. */
#define TRANSFER_GONE 3

int transfer_upload(const void *transfer);
int transfer_restore(const void *transfer);
int transfer_merge(const void *transfer);

/* Take a snapshot's keys, and keep all that this host has. */
int transfer_join(const void *transfer);

/* Drop what merges that were killed have left in /dev/shm. */
void transfer_clean_up(struct shmbloom *filter);

/* Not through Redis: the section's own snapshot file, keeping every add. */
int transfer_restore_file(const void *options);

#endif
