/* Starting a filter's rebuilds and restores when they are due. */
#include "common/clock.h"
#include "serve/served_filter.h"

#include <string.h>

struct state_path load_snapshot_path(const struct served_filter *served)
{
    const struct serve_options *serve = &served->options->serve;
    if (served->origin == FROM_SHIPPED)
        return state_dir_path("", serve->load, "");
    if (served->origin == FROM_NOWHERE && file_may_exist(serve->snapshot))
        return state_dir_path("", serve->snapshot, "");
    if (served->origin == FROM_NOWHERE && has_own_snapshot(served))
        return state_path_of(served, STATE_SAVED);
    return (struct state_path){""};
}

uint64_t load_fingerprint_of(const char *path)
{
    struct shmbloom_snapshot_info snapshot;
    return shmbloom_snapshot_info(path, &snapshot) == 0 ? snapshot.fingerprint : 0;
}

static int restore(const void *request)
{
    return ops_restore(request) ? EXIT_ERROR : EXIT_OK;
}

void load_start_restore(struct served_filter *served, const struct shmbloom_options *wanted)
{
    struct state_path base = load_snapshot_path(served);
    struct restore_request request = {replacement_of(served->options), base.text};
    struct shmbloom_rebuild_options *how = &request.replacement.how;
    request.replacement.expects_disabled = served->log.state.flags & LOG_RECOVERING;
    how->filter = *wanted;
    how->replica_flags = served->origin == FROM_NOWHERE ? SHMBLOOM_RESTORE_PREDECESSOR : 0;
    /* A list's keys are no adds, and an older version of it may follow a newer. */
    if (served->origin == FROM_SHIPPED) {
        how->replica_flags = SHMBLOOM_RESTORE_NO_NEW_ADDS;
        how->undated_ms = wall_now_ms();
    }
    served->loading_snapshot = load_fingerprint_of(base.text);
    job_start(&served->loading, restore, &request);
}

/* If the filter lacks its snapshot, or its shipped list has changed. */
static void start_restore_if_due(struct served_filter *served, const struct shmbloom_info *info)
{
    struct state_path base = load_snapshot_path(served);
    if (!*base.text || info->rebuilding)
        return;
    uint64_t fingerprint = load_fingerprint_of(base.text);
    bool lacks_keys = !info->is_loaded && (info->unsure_for_ms < 0 || !info->rebuilds);
    bool is_new_version =
        served->origin == FROM_SHIPPED && fingerprint != served->log.state.snapshot;
    if ((lacks_keys || is_new_version) &&
        (job_may_start(&served->loading) || fingerprint != served->loading_snapshot))
        load_start_restore(served, &served->options->rebuild.filter);
}

void load_note_restored(struct served_filter *served)
{
    if (served->origin != FROM_SHIPPED && served->origin != FROM_NOWHERE)
        return;
    served->log.state.snapshot = served->loading_snapshot;
    record_state(served);
}

static void start_rebuild_if_due(struct served_filter *served, const struct shmbloom_info *info)
{
    /* A fleet rebuilds only once its hosts are caught up. A host with too many layers to merge
     * another's never would be, so it rebuilds by itself. */
    bool is_crowded =
        info->layer_count >= SCHEDULE_MANY_LAYERS && strcmp(info->state, "ready") != 0;
    served->schedule.is_outdated = served->section->needs_rebuild;
    if (served->origin == FROM_FLEET
            ? is_crowded && schedule_rebuild_is_due(served->options, info)
            : schedule_start_if_due(&served->schedule, served->options, info))
        job_start(&served->loading, schedule_rebuild, served->options);
}

void load_start_if_due(struct served_filter *served, const struct shmbloom_info *info)
{
    if (schedule_has_source(served->options) && job_may_start(&served->loading))
        start_rebuild_if_due(served, info);
    else if (!schedule_has_source(served->options) && !served->loading.pid)
        start_restore_if_due(served, info);
}

void load_poll(struct served_filter *served)
{
    enum job_result result = job_poll(&served->loading);
    if (result == JOB_FAILED)
        job_back_off(&served->loading, served->options->name);
    if (result == JOB_SUCCEEDED) {
        served->section->needs_rebuild = false;
        load_note_restored(served);
    }
}
