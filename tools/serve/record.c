/* Keeping the log up to date while the filter runs. */
#include "common/clock.h"
#include "serve/served_filter.h"

#include <string.h>

/* With serve's step and the sync, an add is on the disk well within a second. */
#define LOG_EVERY_MS 200

/* A log without adds is cut down to its last record at this size. */
#define IDLE_LOG_BYTES 16384

bool record_report(struct served_filter *served, int error)
{
    if (!error) {
        served->logging.failures = 0;
        return true;
    }
    complain("%s: cannot write to %s: %s.", served->options->name, shown(served->log.path).text,
             strerror(-error));
    job_back_off(&served->logging, served->options->name);
    return false;
}

bool record_state(struct served_filter *served)
{
    return served->log.fd < 0 || record_report(served, log_append(&served->log, NULL, 0));
}

/* Note that some adds cannot be logged, so that only a snapshot can keep them. Each gap gets a
 * later time than the last, so that a save can tell whether another came while it ran. */
static void note_gap(struct log_state *state, const struct shmbloom_replica_state *now)
{
    state->gap_ms = now->now_ms > state->gap_ms ? now->now_ms : state->gap_ms + 1;
    state->flags |= LOG_TOOK_ADDS;
}

bool record_adds_up_to(struct served_filter *served, const struct shmbloom_replica_state *now,
                       uint64_t end)
{
    static uint64_t hashes[LOG_MOST_HASHES];
    struct log_state *state = &served->log.state;
    while (state->position < end) {
        struct log_state before = *state;
        int count =
            shmbloom_replica_read(served->segment, &state->position, end, hashes, LOG_MOST_HASHES);
        state->stamp_ms = now->now_ms;
        state->wall_ms = wall_now_ms();
        if (count < 0) {
            shmbloom_replica_skip(served->segment, &state->position);
            note_gap(state, now);
            served->review_ms = 0;
        }
        if (!count)
            continue;
        state->flags |= LOG_TOOK_ADDS;
        int error = log_append(&served->log, hashes, count < 0 ? 0 : (size_t)count);
        if (error)
            *state = before;
        if (!record_report(served, error))
            return false;
    }
    return true;
}

bool record_adds(struct served_filter *served)
{
    struct shmbloom_replica_state now;
    struct log_state *state = &served->log.state;
    if (shmbloom_replica_get(served->segment, &now) == SHMBLOOM_E_DAMAGED)
        return false;
    if (!logs_adds(served))
        return true;
    served->log_ms = monotonic_now_ms() + LOG_EVERY_MS;
    if (now.merged_ms == state->merged_ms)
        return record_adds_up_to(served, &now, now.head);
    state->merged_ms = now.merged_ms;
    note_gap(state, &now);
    return record_adds_up_to(served, &now, now.head) && record_state(served);
}

static void record_whether_disabled(struct served_filter *served)
{
    bool disabled = shmbloom_status(served->filter, NULL) == SHMBLOOM_E_DISABLED;
    if (served->log.fd >= 0 && disabled != served->is_stored_disabled &&
        record_report(served, state_dir_set_disabled(served->options->serve.state_dir,
                                                     served->options->name, disabled)))
        served->is_stored_disabled = disabled;
}

void record_step(struct served_filter *served)
{
    struct shmbloom_replica_state now;
    if (job_may_start(&served->logging) && shmbloom_replica_get(served->segment, &now) == 0) {
        record_whether_disabled(served);
        if (monotonic_now_ms() >= served->log_ms ||
            now.head - served->log.state.position > now.journal_slots / 4)
            record_adds(served);
    }
    shmbloom_replica_claim(served->segment,
                           logs_adds(served) ? served->log.state.position : UINT64_MAX);
}

/* The earliest add that the filter's source cannot be counted on for; 0 for all of them. */
static int64_t owed_from_ms(const struct served_filter *served,
                            const struct shmbloom_replica_state *now)
{
    if (served->origin == FROM_COMMAND)
        return now->now_ms - schedule_carry_ms(served->options);
    return served->origin == FROM_NOWHERE ? 0 : now->owed_from_ms;
}

/* Cutting copies the log, so it waits until a third of it can go. After a rebuild it does not wait:
 * if that dropped keys on purpose, a reboot must not bring them back. */
static void cut_needless_adds(struct served_filter *served, bool was_rebuilt)
{
    struct shmbloom_replica_state now;
    struct log_state *state = &served->log.state;
    if (served->saving.pid || shmbloom_replica_get(served->segment, &now) != 0)
        return;
    int64_t from_ms = owed_from_ms(served, &now);
    if (state->gap_ms && state->gap_ms < from_ms)
        state->gap_ms = 0;
    if (state->saved_ms && state->saved_ms < from_ms) {
        unlink(state_path_of(served, STATE_SAVED).text);
        state->saved_ms = 0;
    }
    if (served->log.oldest_ms < from_ms &&
        (was_rebuilt || from_ms - served->log.oldest_ms > (now.now_ms - from_ms) / 2))
        record_report(served, log_cut(&served->log, 0, from_ms));
}

static void record_facts(struct served_filter *served, const struct shmbloom_info *info)
{
    struct log_state *state = &served->log.state;
    uint32_t flags =
        (state->flags & ~(uint32_t)LOG_UNSURE) | (info->unsure_for_ms >= 0 ? LOG_UNSURE : 0);
    bool was_rebuilt = info->rebuilds != served->seen_rebuilds;
    if (flags == state->flags && info->owner == state->owner && !was_rebuilt)
        return;
    /* The next segment's first source is judged by this one's last. */
    if (was_rebuilt)
        shmbloom_replica_last_source(served->segment, &state->source_keys, &state->source_wall_ms);
    if (served->origin != FROM_FILE)
        state->source_wall_ms = 0;
    state->flags = flags;
    state->owner = info->owner;
    record_state(served);
}

void record_review(struct served_filter *served, const struct shmbloom_info *info)
{
    record_facts(served, info);
    if (!served->log.hashes && served->log.bytes > IDLE_LOG_BYTES && !served->saving.pid &&
        job_may_start(&served->logging))
        record_report(served, log_cut(&served->log, 0, 0));
    if (job_may_start(&served->logging) && !served->saving.pid) {
        if (logs_adds(served))
            cut_needless_adds(served, info->rebuilds != served->seen_rebuilds);
        served->seen_rebuilds = info->rebuilds;
    }
}

void record_catch_up(struct served_filter *served, const struct shmbloom_info *info)
{
    record_whether_disabled(served);
    record_facts(served, info);
    if (record_adds(served) && logs_adds(served))
        cut_needless_adds(served, info->rebuilds != served->seen_rebuilds);
}
