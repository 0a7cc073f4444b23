/* Jobs that stream a snapshot to or from Redis, each over a connection of its own. */
#ifndef FLEET_TRANSFER_H
#define FLEET_TRANSFER_H

#include "fleet/store.h"

struct transfer {
    const struct options *options;
    struct store store; /* not connected */
    uint64_t host;
    uint64_t edits;    /* of the filter; taking a snapshot fails if there have been more */
    struct blob *blob; /* an upload counts its chunks here, so that must be in shared memory */
    const char *key;   /* the ending of the one that a snapshot is taken from */

    /* How it is taken: beside all of the filter's keys, or else in place of all but these. */
    bool merges;
    int64_t keep_since_ms; /* the adds since then; 0 for all */
    bool has_no_new_adds;
};

/* Beside EXIT_OK and EXIT_ERROR. */
enum {
    TRANSFER_GONE = 3, /* Redis no longer has a chunk, or what it has is no snapshot */
    TRANSFER_FULL,     /* Redis is out of memory */
};

/* Each is given a struct transfer. */
int transfer_upload(const void *transfer);
int transfer_take(const void *transfer);

#endif
