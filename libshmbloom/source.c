#include "source.h"

#include <errno.h>
#include <math.h>

#define DEFAULT_MAX_SHRINK_PERCENT 20

/* Keeps all arithmetic on times far from overflow: some 35,000 years. */
#define LONGEST_MS (INT64_C(1) << 50)

static bool is_time(int64_t ms)
{
    return ms > -LONGEST_MS && ms < LONGEST_MS;
}

int source_validate(const struct shmbloom_rebuild_options *options)
{
    double shrink = options->max_shrink_percent;
    bool valid = options->carry_ms >= SHMBLOOM_NONE && is_time(options->carry_ms) &&
                 is_time(options->source_time_ms) && is_time(options->source_birth_ms) &&
                 (shrink == SHMBLOOM_NONE || (shrink >= 0 && shrink <= 100));
    return valid ? 0 : -EINVAL;
}

/* A dump is as old as its first row, so as its file's birth. But one that was overwritten in place
 * keeps an ancient birth, which shows by being no later than the previous source. */
static int64_t time_of(const struct shmbloom_rebuild_options *options, int64_t previous_ms)
{
    if (!options->source_time_ms)
        return clock_now_ms();
    int64_t time_ms = clock_from_wall_ms(options->source_time_ms);
    if (!options->source_birth_ms)
        return time_ms;
    int64_t birth_ms = clock_from_wall_ms(options->source_birth_ms);
    return birth_ms < time_ms && birth_ms > previous_ms + CLOCK_LAG_MS ? birth_ms : time_ms;
}

int source_begin(struct source *source, const struct admin *admin,
                 const struct shmbloom_rebuild_options *options, int64_t *older_by_ms)
{
    double shrink = options->max_shrink_percent;
    source->max_shrink_percent = shrink == 0 ? DEFAULT_MAX_SHRINK_PERCENT : fmax(shrink, 0);
    source->allow_empty = options->allow_empty;
    if (options->carry_ms == SHMBLOOM_NONE) {
        source->carry_ms = 0;
        source->time_ms = source->cutoff_ms = clock_next_ms();
        return 0;
    }

    const struct state *state = &admin->state;
    int64_t carry_ms = options->carry_ms ? options->carry_ms : SHMBLOOM_DEFAULT_CARRY_MS;
    bool has_previous = state->last.keys && is_time(state->last.source_ms);
    int64_t previous_ms = has_previous ? state->last.source_ms : -2 * LONGEST_MS;
    source->carry_ms = carry_ms;
    source->time_ms = time_of(options, previous_ms);
    source->cutoff_ms = source->time_ms - carry_ms - CLOCK_LAG_MS;
    if (source->cutoff_ms < CLOCK_START_MS)
        source->cutoff_ms = CLOCK_START_MS;

    if (previous_ms - source->time_ms > carry_ms + CLOCK_LAG_MS) {
        *older_by_ms = previous_ms - source->time_ms;
        return -ESTALE;
    }
    return source_check_gap(source, state,
                            journal_reaches(&admin->segment->journal, source->cutoff_ms));
}

int source_check_gap(const struct source *source, const struct state *state, bool journal_complete)
{
    return source->cutoff_ms < state->released_before_ms && !journal_complete ? -ESTALE : 0;
}

int source_judge(const struct source *source, uint64_t keys, uint64_t previous_keys)
{
    if (keys == 0)
        return source->allow_empty ? 0 : -ENOMSG;
    bool shrunk = (double)keys * 100 < (double)previous_keys * (100 - source->max_shrink_percent);
    return shrunk ? -ERANGE : 0;
}
