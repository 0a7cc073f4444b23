/* What the files behind shmbloom_replica.h share. */
#ifndef SHMBLOOM_REPLICA_REPLICA_H
#define SHMBLOOM_REPLICA_REPLICA_H

#include "segment/segment.h"

struct shmbloom_replica {
    struct shmbloom *filter;
    struct segment *segment;
    uint64_t claimed_in; /* the process_generation() that made the claim, or 0 */
};

#endif
