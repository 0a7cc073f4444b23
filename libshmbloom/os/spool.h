/* Hashes held in private memory until a rebuild knows how large its layer must be. */
#ifndef SHMBLOOM_SPOOL_H
#define SHMBLOOM_SPOOL_H

#include <stddef.h>
#include <stdint.h>

/* Zero is an empty spool. */
struct spool {
    uint64_t *hashes;
    size_t count;
    size_t room;
};

/* Append `count` hashes for the caller to write. NULL if there is no memory. */
uint64_t *spool_extend(struct spool *spool, size_t count);

void spool_free(struct spool *spool);

#endif
