/* Numbers that differ between processes and hosts. They are not for secrets. */
#ifndef COMMON_RANDOM_H
#define COMMON_RANDOM_H

#include "common/clock.h"

#include <sys/random.h>
#include <unistd.h>

/* Early in a boot the kernel may have none to give. */
static inline uint64_t random_number(void)
{
    uint64_t number;
    if (getrandom(&number, sizeof number, GRND_NONBLOCK) == sizeof number)
        return number;
    return (uint64_t)wall_now_ms() * UINT64_C(0x9e3779b97f4a7c15) + (uint64_t)getpid();
}

#endif
