/* The week's clocks and random numbers. They take the place of libc's, in serve's jobs too. */
#include "week.h"

#include <stdatomic.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define FIRST_WALL_MS INT64_C(1800000000000)
#define UPTIME_AT_BOOT_MS (20 * SECOND_MS)

/* SplitMix64 */
#define GAMMA UINT64_C(0x9e3779b97f4a7c15)

static uint64_t mix(uint64_t x)
{
    x = (x ^ x >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ x >> 27) * UINT64_C(0x94d049bb133111eb);
    return x ^ x >> 31;
}

int64_t random_between(int64_t from, int64_t to)
{
    return from + (int64_t)(mix(week->dice += GAMMA) % (uint64_t)(to - from));
}

int64_t wall_ms(void)
{
    return FIRST_WALL_MS + week->now_ms;
}

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    if (!week)
        return (int)syscall(SYS_clock_gettime, clock_id, tp);
    bool is_wall = clock_id == CLOCK_REALTIME || clock_id == CLOCK_REALTIME_COARSE;
    int64_t ms = is_wall ? wall_ms() : UPTIME_AT_BOOT_MS + week->now_ms - week->booted_ms;
    *tp = (struct timespec){ms / 1000, ms % 1000 * 1000000};
    return 0;
}

time_t time(time_t *timer)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_REALTIME, &now);
    if (timer)
        *timer = now.tv_sec;
    return now.tv_sec;
}

/* The library sleeps until the clock moves. */
int nanosleep(const struct timespec *requested_time, struct timespec *remaining)
{
    if (week)
        week->now_ms++;
    return (int)syscall(SYS_nanosleep, requested_time, remaining);
}

/* With the same hash seeds, a replay meets the same false positives. */
ssize_t getrandom(void *buffer, size_t length, unsigned flags)
{
    if (!week)
        return syscall(SYS_getrandom, buffer, length, flags);
    for (size_t i = 0; i < length; i++)
        ((uint8_t *)buffer)[i] = (uint8_t)mix(atomic_fetch_add(&week->entropy, GAMMA));
    return (ssize_t)length;
}
