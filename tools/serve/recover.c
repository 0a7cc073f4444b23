/* Bringing a filter's keys back: after a reboot from the snapshot and the log, and after its
 * segment was deleted from that segment itself. */
#include "serve/keeper.h"

#include "common/clock.h"
#include "ops/explain.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The jobs of a serve that was killed hold its claim until they have ended. */
#define CLAIM_WAIT_MS 1500

static bool has_source(const struct keeper *keeper)
{
    return keeper->origin == FROM_COMMAND || keeper->origin == FROM_FILE;
}

/* A file that cannot be read is not the same as none. */
static bool exists(const char *path)
{
    return path && (access(path, F_OK) == 0 || errno != ENOENT);
}

static bool has_own_snapshot(const struct keeper *keeper)
{
    return keeper->log.fd >= 0 && exists(keeper_path(keeper, STATE_SAVED).text);
}

static bool has_disabled_mark(const struct keeper *keeper)
{
    return keeper->log.fd >= 0 && exists(keeper_path(keeper, STATE_DISABLED).text);
}

/* The snapshot from which the filter is loaded; empty if it has none. */
static struct state_path base_of(const struct keeper *keeper)
{
    const struct serve_options *serve = &keeper->options->serve;
    if (keeper->origin == FROM_SHIPPED)
        return state_dir_path("", serve->load, "");
    if (keeper->origin == FROM_NOWHERE && exists(serve->snapshot))
        return state_dir_path("", serve->snapshot, "");
    if (keeper->origin == FROM_NOWHERE && has_own_snapshot(keeper))
        return keeper_path(keeper, STATE_SAVED);
    return (struct state_path){""};
}

static uint64_t fingerprint_of(const char *path)
{
    struct shmbloom_snapshot_info snapshot;
    return shmbloom_snapshot_info(path, &snapshot) == 0 ? snapshot.fingerprint : 0;
}

/* ---- Loading ---- */

static int restore(const void *request)
{
    return ops_restore(request) ? EXIT_ERROR : EXIT_OK;
}

static void start_restore(struct keeper *keeper, const struct shmbloom_options *wanted)
{
    struct state_path base = base_of(keeper);
    struct restore_request request = {replacement_of(keeper->options), base.text};
    struct shmbloom_rebuild_options *how = &request.replacement.how;
    request.replacement.expects_disabled = keeper->log.state.flags & LOG_RECOVERING;
    how->filter = *wanted;
    how->replica_flags = keeper->origin == FROM_NOWHERE ? SHMBLOOM_RESTORE_PREDECESSOR : 0;
    /* A list's keys are no adds, and an older version of it may follow a newer. */
    if (keeper->origin == FROM_SHIPPED) {
        how->replica_flags = SHMBLOOM_RESTORE_NO_NEW_ADDS;
        how->undated_ms = wall_now_ms();
    }
    keeper->loading_snapshot = fingerprint_of(base.text);
    job_start(&keeper->loading, restore, &request);
}

void recover_start_loading(struct keeper *keeper, const struct shmbloom_info *info)
{
    struct state_path base = base_of(keeper);
    if (!*base.text || info->rebuilding)
        return;
    uint64_t fingerprint = fingerprint_of(base.text);
    bool lacks_keys = !info->is_loaded && (info->unsure_for_ms < 0 || !info->rebuilds);
    bool is_new_version =
        keeper->origin == FROM_SHIPPED && fingerprint != keeper->log.state.snapshot;
    if ((lacks_keys || is_new_version) &&
        (job_may_start(&keeper->loading) || fingerprint != keeper->loading_snapshot))
        start_restore(keeper, &keeper->options->rebuild.filter);
}

void recover_note_loaded(struct keeper *keeper)
{
    if (keeper->origin != FROM_SHIPPED && keeper->origin != FROM_NOWHERE)
        return;
    keeper->log.state.snapshot = keeper->loading_snapshot;
    record_state(keeper);
}

/* ---- Making ---- */

static void start_anew(struct keeper *keeper)
{
    struct log *log = &keeper->log;
    log->state = (struct log_state){0};
    if (log->fd < 0)
        return;
    unlink(keeper_path(keeper, STATE_SAVED).text);
    state_dir_set_disabled(keeper->options->serve.state_dir, keeper->options->name, false);
    log_cut(log, log->bytes, 0);
}

static void open_log(struct keeper *keeper)
{
    const struct options *options = keeper->options;
    if (keeper->log.fd >= 0 || !options->serve.state_dir)
        return;
    int error = state_dir_make(options->serve.state_dir);
    if (!error)
        error = log_open(&keeper->log, keeper_path(keeper, STATE_LOG).text);
    if (error)
        complain("%s: warning: cannot keep its state in %s: %s. A reboot will forget its adds.\n"
                 "Give it a state-dir of its own that this user can write, or state-dir = none.",
                 options->name, shown(options->serve.state_dir).text,
                 error == -EBUSY ? "another serve does" : strerror(-error));
    record_settle_save(keeper);
}

/* The log's hashes mean something only under the seed that they were made with. */
static struct shmbloom_options options_for_making(const struct keeper *keeper)
{
    struct shmbloom_options wanted = keeper->options->rebuild.filter;
    const struct log *log = &keeper->log;
    bool owes_adds = log->hashes || (has_own_snapshot(keeper) && keeper->origin != FROM_NOWHERE);
    if (!wanted.has_seed && log->state.identity && owes_adds) {
        wanted.has_seed = true;
        wanted.seed = log->state.seed;
    }
    wanted.disabled = has_disabled_mark(keeper);
    return wanted;
}

/* A filter with a source is not loaded until it is rebuilt. Any other is loaded here, and so is
 * disabled until the log has been replayed into it too. One whose snapshot is damaged or missing
 * stays unloaded, and so is never saved over that snapshot. */
static bool make(struct keeper *keeper)
{
    const char *name = keeper->options->name;
    struct log *log = &keeper->log;
    struct state_path base = base_of(keeper);
    bool lacks_base =
        keeper->origin == FROM_NOWHERE && (log->state.flags & LOG_HAS_BASE) && !*base.text;
    struct shmbloom_options wanted = options_for_making(keeper);
    bool is_partial = log->hashes || log->is_damaged || log->state.gap_ms ||
                      (has_own_snapshot(keeper) && keeper->options->serve.snapshot) ||
                      (has_own_snapshot(keeper) && keeper->origin == FROM_SHIPPED) ||
                      (log->state.flags & LOG_UNSURE);
    if (is_partial && !has_source(keeper)) {
        wanted.disabled = true;
        log->state.flags |= LOG_RECOVERING;
        record_state(keeper);
    }
    if (*base.text) {
        start_restore(keeper, &wanted);
        if (job_await(&keeper->loading) == JOB_SUCCEEDED) {
            recover_note_loaded(keeper);
            return true;
        }
    }
    if (*base.text)
        complain("%s: cannot load %s. Replace it with a sound snapshot.", name,
                 shown(base.text).text);
    if (lacks_base)
        complain("%s: the snapshot or the source that held its keys is missing.\n"
                 "Put that back or, to start anew without any of its keys: shmbloom clear %s",
                 name, name);
    wanted.unloaded = has_source(keeper) || *base.text || lacks_base;
    int error = shmbloom_create(name, &wanted);
    if (error && error != -EEXIST)
        return explain(name, error);
    if (!error)
        printf("%s: created%s.\n", name,
               wanted.unloaded ? "; it answers \"unknown\" until it is loaded" : "");
    keeper->loading.retry_ms = monotonic_now_ms() + SCHEDULE_ORPHAN_MS;
    return true;
}

/* ---- Inheriting from an earlier segment ---- */

static int merge_snapshot(const struct keeper *keeper, int fd)
{
    const struct shmbloom_options *wanted = &keeper->options->rebuild.filter;
    return shmbloom_restore(
        keeper->filter, fd,
        &(struct shmbloom_rebuild_options){.filter.owner = wanted->owner,
                                           .replica_flags = SHMBLOOM_RESTORE_MERGE},
        NULL);
}

static bool merge_file(const struct keeper *keeper, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    int error = fd < 0 ? -errno : merge_snapshot(keeper, fd);
    if (error)
        complain("%s: cannot take the keys of %s: %s.", keeper->options->name, shown(path).text,
                 fd < 0 ? strerror(-error) : shmbloom_strerror(error));
    if (fd >= 0)
        close(fd);
    return !error;
}

struct replay {
    struct shmbloom_replica *segment;
    uint64_t fingerprint;
    int64_t expired_wall_ms; /* for a window */
    bool lacks_some;
};

static int apply_record(void *context, const struct log_state *state, const uint64_t *hashes,
                        size_t count)
{
    struct replay *replay = context;
    if (state->wall_ms < replay->expired_wall_ms)
        return 0;
    replay->lacks_some |= state->fingerprint != replay->fingerprint;
    return state->fingerprint == replay->fingerprint
               ? shmbloom_replica_apply(replay->segment, hashes, count)
               : 0;
}

/* Give the segment what the snapshots and the log hold. False if some of that could not be given.
 */
static bool inherit_keys(struct keeper *keeper, const struct shmbloom_replica_state *now,
                         const struct shmbloom_info *info)
{
    const char *section_path = keeper->options->serve.snapshot;
    bool is_complete = !keeper->log.is_damaged;
    /* One that a worker has made meanwhile has only that worker's keys. */
    bool lacks_base = keeper->origin == FROM_NOWHERE && info->is_loaded && !info->rebuilds;
    if (lacks_base && exists(section_path)) {
        uint64_t fingerprint = fingerprint_of(section_path);
        keeper->log.state.snapshot = merge_file(keeper, section_path) ? fingerprint : 0;
    }
    if (has_own_snapshot(keeper) &&
        (keeper->origin != FROM_NOWHERE || lacks_base || exists(section_path)))
        is_complete &= merge_file(keeper, keeper_path(keeper, STATE_SAVED).text);
    struct replay replay = {
        .segment = keeper->segment,
        .fingerprint = now->fingerprint,
        .expired_wall_ms = info->window_ms ? wall_now_ms() - (int64_t)info->window_ms : INT64_MIN,
    };
    is_complete &= log_replay(&keeper->log, apply_record, &replay) == 0;
    if (keeper->log.is_damaged)
        complain("%s: %s is damaged.", keeper->options->name, shown(keeper->log.path).text);
    if (replay.lacks_some)
        complain("%s: its logged adds were made under another seed, kind or case folding, and "
                 "cannot be given to it.\nTo keep them, stop serve, remove the segment, and start "
                 "serve with the section as it was.",
                 keeper->options->name);
    return is_complete && !replay.lacks_some;
}

/* A crash loses the adds of its last moment. A filter without a source can only accept that. A file
 * that has never had an add beside it is a list, which has none to lose. */
static bool may_have_lost_adds(const struct keeper *keeper)
{
    const struct log_state *past = &keeper->log.state;
    bool was_cut_off = past->identity && (!(past->flags & LOG_STOPPED) || past->gap_ms);
    return (past->flags & LOG_UNSURE) ||
           (was_cut_off && (keeper->origin == FROM_COMMAND ||
                            (keeper->origin == FROM_FILE && (past->flags & LOG_TOOK_ADDS))));
}

static int inherit(struct keeper *keeper, struct shmbloom_replica_state *now)
{
    const char *name = keeper->options->name;
    struct log_state *state = &keeper->log.state;
    struct shmbloom_info info;
    int error = shmbloom_info(keeper->filter, &info);
    if (error)
        return error;
    if (!inherit_keys(keeper, now, &info) || may_have_lost_adds(keeper)) {
        if ((error = shmbloom_replica_set_unsure(keeper->segment, true)))
            return error;
        state->flags |= LOG_UNSURE;
        complain("%s: " EXPLAIN_UNSURE "\n%s", name, explain_unsure(name).text);
    }
    if (has_source(keeper) && state->source_keys && !info.rebuilds &&
        (error = shmbloom_replica_recall_source(keeper->segment, state->source_keys,
                                                keeper->origin == FROM_FILE ? state->source_wall_ms
                                                                            : 0)))
        return error;
    if (has_disabled_mark(keeper))
        error = shmbloom_disable(keeper->filter);
    else if (state->flags & LOG_RECOVERING)
        error = shmbloom_enable(keeper->filter);
    state->position = 0;
    state->gap_ms = 0;
    return error ? error : shmbloom_replica_get(keeper->segment, now);
}

/* From here on the log is this segment's. */
static void adopt(struct keeper *keeper, const struct shmbloom_replica_state *now)
{
    const struct options *options = keeper->options;
    struct log_state *state = &keeper->log.state;
    if (state->identity != now->identity) {
        state->inherited_ms = now->now_ms;
        state->saved_ms = has_own_snapshot(keeper) ? now->now_ms : 0;
        keeper->log.oldest_ms = keeper->log.hashes ? now->now_ms : INT64_MAX;
    }
    struct shmbloom_info info;
    if (shmbloom_info(keeper->filter, &info) == 0)
        state->owner = info.owner;
    state->identity = now->identity;
    state->seed = now->seed;
    state->fingerprint = now->fingerprint;
    state->flags &= ~(uint32_t)(LOG_STOPPED | LOG_RECOVERING | LOG_GOES_WITH_DROP);
    /* A command's log only covers a lagging source, and a section's file is for its user to remove.
     */
    if (keeper->origin != FROM_COMMAND && keeper->origin != FROM_FLEET &&
        !(keeper->origin == FROM_NOWHERE && options->serve.snapshot))
        state->flags |= LOG_GOES_WITH_DROP;
    if (keeper->origin != FROM_NOWHERE)
        state->flags |= LOG_HAS_BASE;
    keeper->is_marked_disabled = has_disabled_mark(keeper);
    if (keeper->log.is_damaged)
        log_cut(&keeper->log, 0, 0);
    else
        record_state(keeper);
    if (keeper->origin != FROM_FLEET) {
        state_dir_note(keeper->segment, keeper->log.fd >= 0 ? options->serve.state_dir : NULL);
        /* A filter whose section no longer names Redis answers from its own keys again. */
        shmbloom_replica_set_mode(keeper->segment, SHMBLOOM_LOCAL);
    }
    keeper->look_ms = 0;
}

static void let_go(struct keeper *keeper)
{
    shmbloom_replica_close(keeper->segment);
    keeper->segment = NULL;
}

static int claim(struct keeper *keeper, struct shmbloom_replica_state *now)
{
    int error = shmbloom_verify_owner(keeper->filter, &keeper->options->rebuild.filter);
    if (!error)
        error = shmbloom_replica_open(&keeper->segment, keeper->filter);
    for (int waited_ms = 0;
         !error && (error = shmbloom_replica_claim(keeper->segment, 0)) == -EBUSY &&
         waited_ms < CLAIM_WAIT_MS;
         waited_ms++, error = 0)
        usleep(1000);
    return error ? error : shmbloom_replica_get(keeper->segment, now);
}

/* With no log to say so, a snapshot of this very segment is taken for one that serve wrote. */
static bool has_written_section_file(struct keeper *keeper, uint64_t identity)
{
    struct shmbloom_snapshot_info snapshot;
    const char *path = keeper->options->serve.snapshot;
    if (keeper->log.state.identity || !path || shmbloom_snapshot_info(path, &snapshot) != 0 ||
        snapshot.identity != identity)
        return false;
    keeper->log.state.snapshot = snapshot.fingerprint;
    return true;
}

bool recover_attach(struct keeper *keeper)
{
    const char *name = keeper->options->name;
    struct log_state *state = &keeper->log.state;
    struct shmbloom_replica_state now;
    open_log(keeper);
    bool is_missing = shmbloom_refresh(keeper->filter) == -ENOENT;
    if (is_missing && (keeper->origin == FROM_FLEET || !make(keeper)))
        return false;
    int error = claim(keeper, &now);
    if (error) {
        let_go(keeper);
        return error == -EBUSY ? complain("%s: another serve is looking after it.", name)
                               : explain(name, error);
    }
    if (state->identity == now.identity) {
        if (keeper->log.is_damaged)
            state->gap_ms = now.now_ms;
    } else if (keeper->origin != FROM_FLEET && !has_written_section_file(keeper, now.identity)) {
        /* Keys that were merged in before serve came are in no log. */
        int64_t merged_before_ms = now.merged_ms;
        if ((error = inherit(keeper, &now))) {
            let_go(keeper);
            return explain(name, error);
        }
        state->merged_ms = merged_before_ms ? 0 : now.merged_ms;
    }
    adopt(keeper, &now);
    return true;
}

/* ---- A segment that has lost its name ---- */

/* Another filter has taken the name, so it gets the old segment's keys beside its own. */
static int hand_over(struct keeper *keeper)
{
    int fd = memfd_create("snapshot", MFD_CLOEXEC);
    if (fd < 0)
        return -errno;
    int error = shmbloom_replica_save_fd(keeper->segment, fd);
    if (!error)
        error = lseek(fd, 0, SEEK_SET) == 0 ? merge_snapshot(keeper, fd) : -errno;
    close(fd);
    return error;
}

/* Carry on with the segment that now has the name, and all the keys. */
static bool carry_on(struct keeper *keeper, bool has_same_journal)
{
    struct shmbloom_replica_state now;
    int error = claim(keeper, &now);
    if (error) {
        let_go(keeper);
        return explain(keeper->options->name, error);
    }
    if (!has_same_journal) {
        keeper->log.state.position = 0;
        keeper->log.state.gap_ms = now.now_ms;
    }
    adopt(keeper, &now);
    printf("%s: its segment was deleted; all its keys are back.\n", keeper->options->name);
    return true;
}

bool recover_segment(struct keeper *keeper)
{
    struct log_state *state = &keeper->log.state;
    int error = keeper->origin == FROM_FLEET ? -ENOENT : shmbloom_replica_revive(keeper->segment);
    bool is_revived = !error;
    if (error == -EEXIST && (error = hand_over(keeper)) && error != SHMBLOOM_E_CONFLICT &&
        error != SHMBLOOM_E_DAMAGED)
        return explain(keeper->options->name, error);
    bool was_dropped = error == -ENOENT;
    bool is_logged = was_dropped || (error && error != SHMBLOOM_E_DAMAGED && record_adds(keeper));
    job_stop(&keeper->loading);
    job_stop(&keeper->saving);
    record_settle_save(keeper);
    if (keeper->origin != FROM_FLEET)
        shmbloom_replica_discard(keeper->segment);
    let_go(keeper);
    keeper->loading = (struct job){0};
    keeper->saved_version = keeper->seen_rebuilds = 0;
    if (!error)
        return carry_on(keeper, is_revived);

    /* The next attach goes by the state folder, as after a reboot. */
    if (!was_dropped)
        complain("%s: its segment was deleted, and cannot be brought back: %s.",
                 keeper->options->name, shmbloom_strerror(error));
    if (is_logged)
        state->flags |= LOG_STOPPED;
    if (was_dropped)
        state->source_keys = 0;
    if (was_dropped && ((state->flags & LOG_GOES_WITH_DROP) ||
                        (keeper->origin == FROM_NOWHERE && !*base_of(keeper).text)))
        start_anew(keeper);
    return true;
}
