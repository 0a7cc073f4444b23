#include "common/clock.h"

#include <time.h>

static int64_t read_clock_ms(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t monotonic_now_ms(void)
{
    return read_clock_ms(CLOCK_MONOTONIC);
}

int64_t wall_now_ms(void)
{
    return read_clock_ms(CLOCK_REALTIME);
}
