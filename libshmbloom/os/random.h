/* Seeds, salts and identities come from the kernel. */
#ifndef SHMBLOOM_RANDOM_H
#define SHMBLOOM_RANDOM_H

#include "os/error.h"

#include <errno.h>
#include <stdint.h>
#include <sys/random.h>

static inline int random_nonzero(uint64_t *value)
{
    *value = 0;
    while (*value == 0)
        if (getrandom(value, sizeof *value, 0) < 0 && errno != EINTR)
            return error_from_errno();
    return 0;
}

#endif
