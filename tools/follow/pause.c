#include "follow/pause.h"

#include "common/clock.h"
#include "common/random.h"

#define FIRST_PAUSE_MS 100
#define MOST_DOUBLINGS 8

int64_t pause_ms(unsigned earlier_failures, int64_t wasted_ms)
{
    int64_t ms = (int64_t)FIRST_PAUSE_MS
                 << (earlier_failures < MOST_DOUBLINGS ? earlier_failures : MOST_DOUBLINGS);
    ms -= (uint32_t)random_number() % (ms / 2);
    return ms > wasted_ms ? ms : wasted_ms;
}

void pause_on(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t ms)
{
    struct timespec until = monotonic_after_ms(ms);
    pthread_cond_timedwait(condition, mutex, &until);
}
