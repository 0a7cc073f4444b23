/* Making the library's allocations and system calls fail, and counting what it holds. */
#ifndef TESTS_CALLS_H
#define TESTS_CALLS_H

#include <stdint.h>

enum calls_manner {
    CALLS_FAIL_ONCE,
    CALLS_FAIL_FROM_THEN_ON,
    CALLS_INTERRUPT, /* EINTR, once, from a call that can give it; no other counts */
    CALLS_MANNERS,
};

/* Let this many calls pass, and fail the next. */
void calls_arm(unsigned passing, enum calls_manner manner);

/* Returns the name of the first call that failed, or NULL. */
const char *calls_disarm(void);

struct calls_held {
    int64_t blocks;
    int64_t mapped_bytes;
    int64_t descriptors;
};

/* Blocks and mappings count from the first call, which a process with threads must not make. */
struct calls_held calls_held(void);

#endif
