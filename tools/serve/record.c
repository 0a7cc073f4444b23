/* Keeping the log and the snapshots up to date while the filter runs. */
#include "common/clock.h"
#include "serve/keeper.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* With serve's step and the sync, an add is on the disk well within a second. */
#define DRAIN_EVERY_MS 200

/* A log that cannot be cut by time is cut by a save once it is this large, and larger than that. */
#define LARGE_LOG_BYTES (UINT64_C(64) << 20)

/* One that has only states, of which only the last counts, is cut at this size. */
#define IDLE_LOG_BYTES 16384

/* The exit status of a save that found another's file in its place. */
#define EXIT_NOT_OURS 3

static bool report_log_error(struct keeper *keeper, int error)
{
    if (!error) {
        keeper->logging.failures = 0;
        return true;
    }
    complain("%s: cannot write to %s: %s.", keeper->options->name, shown(keeper->log.path).text,
             strerror(-error));
    job_back_off(&keeper->logging, keeper->options->name);
    return false;
}

bool record_state(struct keeper *keeper)
{
    return keeper->log.fd < 0 || report_log_error(keeper, log_append(&keeper->log, NULL, 0));
}

static bool logs_adds(const struct keeper *keeper)
{
    return keeper->log.fd >= 0 && keeper->origin != FROM_FLEET;
}

/* Each gap gets a later time than the last, so that a save can tell whether it has covered all. */
static void note_gap(struct log_state *state, const struct shmbloom_replica_state *now)
{
    state->gap_ms = now->now_ms > state->gap_ms ? now->now_ms : state->gap_ms + 1;
    state->flags |= LOG_TOOK_ADDS;
}

/* Log the adds before a position of the journal. Those that it no longer has leave a gap, which
 * only a save can cover. */
static bool log_up_to(struct keeper *keeper, const struct shmbloom_replica_state *now, uint64_t end)
{
    static uint64_t hashes[LOG_MOST_HASHES];
    struct log_state *state = &keeper->log.state;
    while (state->position < end) {
        struct log_state before = *state;
        int count =
            shmbloom_replica_read(keeper->segment, &state->position, end, hashes, LOG_MOST_HASHES);
        state->stamp_ms = now->now_ms;
        state->wall_ms = wall_now_ms();
        if (count < 0) {
            shmbloom_replica_skip(keeper->segment, &state->position);
            note_gap(state, now);
            keeper->look_ms = 0;
        }
        if (!count)
            continue;
        state->flags |= LOG_TOOK_ADDS;
        int error = log_append(&keeper->log, hashes, count < 0 ? 0 : (size_t)count);
        if (error)
            *state = before;
        if (!report_log_error(keeper, error))
            return false;
    }
    return true;
}

bool record_adds(struct keeper *keeper)
{
    struct shmbloom_replica_state now;
    struct log_state *state = &keeper->log.state;
    if (shmbloom_replica_get(keeper->segment, &now) == SHMBLOOM_E_DAMAGED)
        return false;
    if (!logs_adds(keeper))
        return true;
    keeper->drain_ms = monotonic_now_ms() + DRAIN_EVERY_MS;
    if (now.merged_ms == state->merged_ms)
        return log_up_to(keeper, &now, now.head);
    state->merged_ms = now.merged_ms;
    note_gap(state, &now);
    return log_up_to(keeper, &now, now.head) && record_state(keeper);
}

static void record_switch(struct keeper *keeper)
{
    bool disabled = shmbloom_status(keeper->filter, NULL) == SHMBLOOM_E_DISABLED;
    if (keeper->log.fd >= 0 && disabled != keeper->is_marked_disabled &&
        report_log_error(keeper, state_dir_set_disabled(keeper->options->serve.state_dir,
                                                        keeper->options->name, disabled)))
        keeper->is_marked_disabled = disabled;
}

/* ---- Saving ---- */

/* A number that changes with whatever the log does not carry. */
static uint64_t version_of(const struct shmbloom_info *info)
{
    return 1 + (info->rebuilds << 40) + (strcmp(info->kind, "counting") == 0 ? info->count : 0);
}

static int save(const void *context)
{
    const struct keeper *keeper = context;
    struct state_path own;
    struct shmbloom_snapshot_info present = {.fingerprint = keeper->log.state.snapshot};
    const char *path = keeper->options->serve.snapshot;
    if (!keeper->save.is_to_section) {
        own = keeper_path(keeper, STATE_SAVED);
        path = own.text;
        int problem = shmbloom_snapshot_info(path, &present);
        if (problem == SHMBLOOM_E_BAD_SNAPSHOT || problem == SHMBLOOM_E_NOT_A_SNAPSHOT)
            unlink(path);
    }
    int error = shmbloom_replica_save(keeper->segment, path, present.fingerprint);
    if (error == -EEXIST && keeper->save.is_to_section)
        return EXIT_NOT_OURS;
    if (error)
        complain("%s: cannot save to %s: %s.\nAn earlier snapshot there is intact.",
                 keeper->options->name, shown(path).text, shmbloom_strerror(error));
    return error ? EXIT_ERROR : EXIT_OK;
}

/* Whether the section's file is missing, or is the one that serve loaded or wrote. Says so once if
 * it is not. */
static bool may_write_section_file(struct keeper *keeper)
{
    const struct options *options = keeper->options;
    struct shmbloom_snapshot_info present;
    if (!options->serve.snapshot)
        return false;
    int error = shmbloom_snapshot_info(options->serve.snapshot, &present);
    bool is_ours = error == SHMBLOOM_SYSTEM_ERROR(ENOENT) ||
                   (!error && present.fingerprint == keeper->log.state.snapshot);
    if (!is_ours && !keeper->is_diverted)
        complain("%s: %s is not a snapshot that serve loaded or wrote, so it is left alone.\n"
                 "Move it away, and serve saves there again.%s",
                 options->name, shown(options->serve.snapshot).text,
                 keeper->origin == FROM_NOWHERE
                     ? " Otherwise it is loaded when the filter is next missing."
                     : "");
    keeper->is_diverted = !is_ours;
    return is_ours;
}

static void start_save(struct keeper *keeper, const struct shmbloom_info *info, bool to_section)
{
    struct shmbloom_replica_state now;
    uint64_t position;
    bool cuts_log = logs_adds(keeper) && (!to_section || keeper->origin == FROM_NOWHERE);
    if (shmbloom_replica_get(keeper->segment, &now) != 0)
        return;
    /* The snapshot has every add before the position. A log that fails is no reason not to save. */
    if (cuts_log && shmbloom_replica_skip(keeper->segment, &position) == 0)
        log_up_to(keeper, &now, position);
    keeper->save = (struct save){
        to_section,      cuts_log, keeper->log.bytes, now.now_ms, keeper->log.state.gap_ms,
        version_of(info)};
    if (to_section) {
        keeper->log.state.flags |= LOG_SAVING;
        record_state(keeper);
    }
    if (to_section || keeper->origin == FROM_NOWHERE)
        keeper->save_ms = monotonic_now_ms() + keeper->options->serve.save_every_ms;
    job_start(&keeper->saving, save, keeper);
}

void record_settle_save(struct keeper *keeper)
{
    struct log_state *state = &keeper->log.state;
    struct shmbloom_snapshot_info present;
    const char *path = keeper->options->serve.snapshot;
    if ((state->flags & LOG_SAVING) && path && shmbloom_snapshot_info(path, &present) == 0 &&
        present.identity == state->identity)
        state->snapshot = present.fingerprint;
    state->flags &= ~(uint32_t)LOG_SAVING;
}

static bool end_save(struct keeper *keeper)
{
    const struct save *save = &keeper->save;
    struct log_state *state = &keeper->log.state;
    if (keeper->saving.status == EXIT_NOT_OURS)
        state->flags &= ~(uint32_t)LOG_SAVING;
    record_settle_save(keeper);
    if (keeper->saving.status != EXIT_OK) {
        keeper->save_ms = 0;
        record_state(keeper);
        return false;
    }
    keeper->saved_version = save->version;
    if (!save->cuts_log)
        return record_state(keeper);
    state->flags |= LOG_HAS_BASE;
    state->saved_ms = save->is_to_section ? 0 : save->began_ms;
    if (state->gap_ms == save->gap_ms)
        state->gap_ms = 0;
    if (save->is_to_section)
        unlink(keeper_path(keeper, STATE_SAVED).text);
    return report_log_error(keeper, log_cut(&keeper->log, save->log_bytes, 0));
}

void record_step(struct keeper *keeper)
{
    struct shmbloom_replica_state now;
    if (job_poll(&keeper->saving) != JOB_NO_NEWS && !end_save(keeper) && keeper->saving.status)
        job_back_off(&keeper->saving, keeper->options->name);
    if (job_may_start(&keeper->logging) && shmbloom_replica_get(keeper->segment, &now) == 0) {
        record_switch(keeper);
        if (monotonic_now_ms() >= keeper->drain_ms ||
            now.head - keeper->log.state.position > now.journal_slots / 4)
            record_adds(keeper);
    }
    shmbloom_replica_claim(keeper->segment,
                           logs_adds(keeper) ? keeper->log.state.position : UINT64_MAX);
}

/* The earliest add that the filter's source cannot be counted on for; 0 for all of them. */
static int64_t owed_from_ms(const struct keeper *keeper, const struct shmbloom_replica_state *now)
{
    if (keeper->origin == FROM_COMMAND)
        return now->now_ms - schedule_carry_ms(keeper->options);
    return keeper->origin == FROM_NOWHERE ? 0 : now->owed_from_ms;
}

/* Cutting copies the log, so it waits until a third of it can go, or for a rebuild: one that drops
 * keys on purpose must not be undone by a reboot. */
static void forget_what_is_not_owed(struct keeper *keeper, bool was_rebuilt)
{
    struct shmbloom_replica_state now;
    struct log_state *state = &keeper->log.state;
    if (keeper->saving.pid || shmbloom_replica_get(keeper->segment, &now) != 0)
        return;
    int64_t from_ms = owed_from_ms(keeper, &now);
    if (state->gap_ms && state->gap_ms < from_ms)
        state->gap_ms = 0;
    if (state->saved_ms && state->saved_ms < from_ms) {
        unlink(keeper_path(keeper, STATE_SAVED).text);
        state->saved_ms = 0;
    }
    if (keeper->log.oldest_ms < from_ms &&
        (was_rebuilt || from_ms - keeper->log.oldest_ms > (now.now_ms - from_ms) / 2))
        report_log_error(keeper, log_cut(&keeper->log, 0, from_ms));
}

/* A replica that is stale may have only just been made, and be all but empty. */
static bool is_whole(const struct shmbloom_info *info)
{
    return info->is_loaded && strcmp(info->state, "stale") != 0;
}

/* Whether a filter that has only its snapshot and its log needs a new snapshot. */
static bool base_is_due(const struct keeper *keeper, const struct shmbloom_info *info,
                        bool to_section, bool stopping)
{
    const struct log *log = &keeper->log;
    const char *section_path = keeper->options->serve.snapshot;
    bool is_missing = to_section ? !log->state.snapshot || access(section_path, F_OK) != 0
                                 : access(keeper_path(keeper, STATE_SAVED).text, F_OK) != 0;
    /* Before its first save, serve cannot tell whether the snapshot has the last rebuild. */
    bool was_rebuilt = (keeper->saved_version ^ version_of(info)) >> 40;
    if (stopping || log->state.gap_ms || was_rebuilt || (is_missing && !keeper->saved_version))
        return true;
    if (monotonic_now_ms() < keeper->save_ms)
        return log->bytes > LARGE_LOG_BYTES && log->bytes > info->filter_bytes;
    /* The log knows nothing of a window's times, nor of removes. As many removes as adds leave the
     * version as it was. */
    bool log_falls_short = info->window_ms || strcmp(info->kind, "counting") == 0;
    return to_section || is_missing || keeper->saved_version != version_of(info) ||
           (log->hashes && (log_falls_short || log->bytes > info->filter_bytes / 4));
}

/* After a crash, a filter with a command waits for a later scan, and so needs no snapshot for it.
 */
static bool spill_is_due(const struct keeper *keeper, const struct shmbloom_info *info,
                         bool stopping)
{
    const struct log *log = &keeper->log;
    if (keeper->origin == FROM_COMMAND)
        return stopping && log->state.gap_ms;
    return log->state.gap_ms || (log->bytes > LARGE_LOG_BYTES && log->bytes > info->filter_bytes);
}

/* The two saves that may be due: of what the log lacks, and of a copy for the section's file. */
static void start_base_save(struct keeper *keeper, const struct shmbloom_info *info, bool stopping)
{
    if (keeper->origin != FROM_NOWHERE) {
        if (logs_adds(keeper) && spill_is_due(keeper, info, stopping))
            start_save(keeper, info, false);
        return;
    }
    bool to_section = is_whole(info) && may_write_section_file(keeper);
    if (is_whole(info) && (to_section || logs_adds(keeper)) &&
        base_is_due(keeper, info, to_section, stopping))
        start_save(keeper, info, to_section);
}

static void start_copy(struct keeper *keeper, const struct shmbloom_info *info, bool stopping)
{
    if (keeper->origin != FROM_NOWHERE && !keeper->saving.pid && is_whole(info) &&
        (stopping || monotonic_now_ms() >= keeper->save_ms) && may_write_section_file(keeper))
        start_save(keeper, info, true);
}

static void record_facts(struct keeper *keeper, const struct shmbloom_info *info)
{
    struct log_state *state = &keeper->log.state;
    uint32_t flags =
        (state->flags & ~(uint32_t)LOG_UNSURE) | (info->unsure_for_ms >= 0 ? LOG_UNSURE : 0);
    bool was_rebuilt = info->rebuilds != keeper->seen_rebuilds;
    if (flags == state->flags && info->owner == state->owner && !was_rebuilt)
        return;
    /* The next segment's first source is judged by this one's last. */
    if (was_rebuilt)
        shmbloom_replica_last_source(keeper->segment, &state->source_keys, &state->source_wall_ms);
    if (keeper->origin != FROM_FILE)
        state->source_wall_ms = 0;
    state->flags = flags;
    state->owner = info->owner;
    record_state(keeper);
}

void record_look(struct keeper *keeper, const struct shmbloom_info *info)
{
    record_facts(keeper, info);
    if (!keeper->log.hashes && keeper->log.bytes > IDLE_LOG_BYTES && !keeper->saving.pid &&
        job_may_start(&keeper->logging))
        report_log_error(keeper, log_cut(&keeper->log, 0, 0));
    if (job_may_start(&keeper->logging) && !keeper->saving.pid) {
        if (logs_adds(keeper))
            forget_what_is_not_owed(keeper, info->rebuilds != keeper->seen_rebuilds);
        keeper->seen_rebuilds = info->rebuilds;
    }
    if (!job_may_start(&keeper->saving))
        return;
    start_base_save(keeper, info, false);
    start_copy(keeper, info, false);
}

static bool await_save(struct keeper *keeper)
{
    if (!keeper->saving.pid)
        return true;
    job_await(&keeper->saving);
    return end_save(keeper);
}

bool record_stop(struct keeper *keeper, bool is_abandoned)
{
    struct shmbloom_info info;
    if (keeper->saving.pid) {
        job_stop(&keeper->saving);
        end_save(keeper);
    }
    if (shmbloom_info(keeper->filter, &info) != 0)
        return false;
    record_switch(keeper);
    record_facts(keeper, &info);
    bool is_logged = record_adds(keeper);
    if (logs_adds(keeper) && is_logged)
        forget_what_is_not_owed(keeper, info.rebuilds != keeper->seen_rebuilds);
    start_base_save(keeper, &info, true);
    bool ok = await_save(keeper);
    start_copy(keeper, &info, true);
    ok &= await_save(keeper);
    /* Workers may have gone on meanwhile. */
    if (!record_adds(keeper))
        return false;
    keeper->log.state.flags |= LOG_STOPPED | (is_abandoned ? LOG_UNSURE : 0);
    /* A section's file that is up to date stands alone, and is for its user to keep or remove. */
    if (keeper->origin == FROM_NOWHERE && ok)
        keeper->log.state.flags |= LOG_GOES_WITH_DROP;
    return record_state(keeper) && ok;
}
