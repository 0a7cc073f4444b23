/* Clocks that a test can move, for itself and its children. These take the place of libc's. */
#include "support.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <time.h>

static struct {
    _Atomic int64_t monotonic_ms;
    _Atomic int64_t wall_ms;
} * offsets;

static int (*real_clock_gettime)(clockid_t clock, struct timespec *time);

void clock_begin_test(void)
{
    offsets = shared_memory(sizeof *offsets);
}

void pass_time(int64_t ms)
{
    offsets->monotonic_ms += ms;
    offsets->wall_ms += ms;
}

void step_wall_clock(int64_t ms)
{
    offsets->wall_ms += ms;
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    if (!real_clock_gettime)
        *(void **)&real_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
    int result = real_clock_gettime(clock_id, tp);
    if (!offsets || clock_id == CLOCK_MONOTONIC) /* which Check times tests by */
        return result;
    int64_t ms = clock_id == CLOCK_MONOTONIC_COARSE ? offsets->monotonic_ms : offsets->wall_ms;
    int64_t ns = tp->tv_sec * 1000000000 + tp->tv_nsec + ms * 1000000;
    *tp = (struct timespec){ns / 1000000000, ns % 1000000000};
    return result;
}

time_t time(time_t *timer)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    if (timer)
        *timer = now.tv_sec;
    return now.tv_sec;
}
