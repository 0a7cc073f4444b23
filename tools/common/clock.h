/* The tool's two clocks. */
#ifndef COMMON_CLOCK_H
#define COMMON_CLOCK_H

#include <pthread.h>
#include <stdint.h>
#include <time.h>

/* For timeouts and intervals: it is never set. */
int64_t monotonic_now_ms(void);

/* A deadline on that clock. */
struct timespec monotonic_after_ms(int64_t ms);

/* Make a condition whose pthread_cond_timedwait() takes such a deadline. */
void monotonic_cond_init(pthread_cond_t *condition);

/* Since 1970. It may be set back. */
int64_t wall_now_ms(void);

#endif
