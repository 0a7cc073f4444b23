/* The times of a window. A slice takes adds for one slice's length after it is opened, and answers
 * until one window after its latest add. Both ends allow for the coarse clock's lag, so that a key
 * lasts at least the window and is gone one slice after that. */
#ifndef SHMBLOOM_WINDOW_H
#define SHMBLOOM_WINDOW_H

#include "os/clock.h"
#include "segment/format.h"

static inline bool window_is_valid(const struct settings *settings)
{
    if (!(settings->flags & SETTINGS_WINDOW))
        return !settings->window_ms && !settings->slices &&
               !(settings->flags & SETTINGS_NO_REFRESH);
    return !(settings->flags & SETTINGS_COUNTING) && settings->slices >= 1 &&
           settings->slices <= SHMBLOOM_MAX_SLICES &&
           settings->window_ms >= (int64_t)settings->slices * SHMBLOOM_MIN_SLICE_MS &&
           settings->window_ms <= (int64_t)SHMBLOOM_MAX_WINDOW_MS;
}

static inline int64_t window_later_ms(int64_t time_ms, int64_t by_ms)
{
    return time_ms > INT64_MAX - by_ms ? INT64_MAX : time_ms + by_ms;
}

static inline int64_t window_slice_end_ms(const struct settings *settings, int64_t opened_ms)
{
    return window_later_ms(opened_ms,
                           settings->window_ms / (int64_t)settings->slices - 2 * CLOCK_LAG_MS);
}

/* The first time at which a slice no longer answers. */
static inline int64_t window_expiry_ms(int64_t window_ms, int64_t touched_ms)
{
    return window_later_ms(touched_ms, window_ms + CLOCK_LAG_MS);
}

/* False for the other kinds, whose `window_ms` is 0. */
static inline bool window_has_expired(int64_t window_ms, int64_t touched_ms)
{
    return window_ms && clock_now_ms() >= window_expiry_ms(window_ms, touched_ms);
}

#endif
