/* From a failed system call to the library's result. shmbloom.h has the rules. */
#ifndef SHMBLOOM_ERROR_H
#define SHMBLOOM_ERROR_H

#include "shmbloom.h"

#include <errno.h>

static inline int error_from_errno(void)
{
    return errno == ENOMEM ? -ENOMEM : SHMBLOOM_SYSTEM_ERROR(errno);
}

/* For a call in which one errno has a meaning for the filter: `meaning` if it is `expected`. */
static inline int error_meaning(int expected, int meaning)
{
    return errno == expected ? meaning : error_from_errno();
}

#endif
