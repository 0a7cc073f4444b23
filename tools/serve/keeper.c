#include "serve/keeper.h"

#include "common/clock.h"
#include "fleet/replicator.h"
#include "ops/explain.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LOOK_EVERY_MS 1000

static enum origin origin_of(const struct options *options)
{
    if (options->fleet.redis)
        return FROM_FLEET;
    if (options->serve.source)
        return FROM_COMMAND;
    if (options->input.path)
        return FROM_FILE;
    return options->serve.load ? FROM_SHIPPED : FROM_NOWHERE;
}

static bool start_replicator(struct keeper *keeper)
{
    struct replicator_request request = {
        keeper->options, keeper->options->serve.state_dir &&
                             access(keeper_path(keeper, STATE_DISABLED).text, F_OK) == 0};
    return job_start(&keeper->replicating, replicator_run, &request);
}

/* Without a seed of its own, the filter cannot be made while Redis is down. Then the pools start
 * all the same, and their adds fail until it is back. */
static void await_replicator(struct keeper *keeper)
{
    int64_t give_up_ms = monotonic_now_ms() + keeper->options->fleet.deadline_ms;
    int error = shmbloom_verify_owner(keeper->filter, &keeper->options->rebuild.filter);
    if ((error && error != -ENOENT) || !start_replicator(keeper))
        return;
    while (shmbloom_refresh(keeper->filter) == -ENOENT && monotonic_now_ms() < give_up_ms &&
           job_poll(&keeper->replicating) == JOB_NO_NEWS)
        usleep(10000);
}

static void attach(struct keeper *keeper)
{
    bool is_replicators_turn =
        keeper->origin == FROM_FLEET && shmbloom_refresh(keeper->filter) == -ENOENT;
    if (is_replicators_turn || !job_may_start(&keeper->attaching))
        return;
    if (recover_attach(keeper))
        keeper->attaching.failures = 0;
    else
        job_back_off(&keeper->attaching, keeper->options->name);
}

/* Apply the options that need no rebuild. Those that contradict the filter have been reported. */
static void configure(struct keeper *keeper)
{
    const struct shmbloom_options *wanted = &keeper->options->rebuild.filter;
    int error = shmbloom_configure(keeper->filter, wanted);
    if (error == SHMBLOOM_E_CONFLICT)
        error =
            shmbloom_configure(keeper->filter, &(struct shmbloom_options){.owner = wanted->owner,
                                                                          .group = wanted->group,
                                                                          .mode = wanted->mode});
    keeper->must_configure = error == -EBUSY;
    if (error && error != -EBUSY)
        explain(keeper->options->name, error);
}

struct keeper *keeper_start(const struct options *options)
{
    struct keeper *keeper = calloc(1, sizeof *keeper);
    if (!keeper || shmbloom_open(&keeper->filter, options->name, SHMBLOOM_MAY_BE_MISSING) != 0) {
        free(keeper);
        complain("out of memory.");
        return NULL;
    }
    keeper->options = options;
    keeper->origin = origin_of(options);
    keeper->log.fd = -1;
    keeper->must_configure = true;
    keeper->save_ms = monotonic_now_ms() + options->serve.save_every_ms;
    if (keeper->origin == FROM_FLEET)
        await_replicator(keeper);
    attach(keeper);
    if (keeper->segment)
        configure(keeper);
    return keeper;
}

bool keeper_is_serving(const struct keeper *keeper)
{
    return keeper->segment || keeper->replicating.pid;
}

static void start_rebuild_if_due(struct keeper *keeper, const struct shmbloom_info *info)
{
    /* A fleet rebuilds only once its hosts are caught up, and one with too many layers to merge
     * another's never would be. */
    bool is_crowded =
        info->layer_count >= SCHEDULE_MANY_LAYERS && strcmp(info->state, "ready") != 0;
    if (keeper->origin == FROM_FLEET
            ? is_crowded && schedule_rebuild_is_due(keeper->options, info)
            : schedule_start_if_due(&keeper->schedule, keeper->options, info))
        job_start(&keeper->loading, schedule_rebuild, keeper->options);
}

static void look(struct keeper *keeper)
{
    const struct serve_options *serve = &keeper->options->serve;
    int64_t every_ms = serve->save_every_ms < LOOK_EVERY_MS ? serve->save_every_ms : LOOK_EVERY_MS;
    if (serve->rebuild_every_ms && serve->rebuild_every_ms < every_ms)
        every_ms = serve->rebuild_every_ms;
    keeper->look_ms = monotonic_now_ms() + every_ms;

    struct shmbloom_info info;
    if (keeper->must_configure)
        configure(keeper);
    if (shmbloom_info(keeper->filter, &info) != 0)
        return;
    if (job_may_start(&keeper->loading) && schedule_has_source(keeper->options))
        start_rebuild_if_due(keeper, &info);
    else if (!keeper->loading.pid && !schedule_has_source(keeper->options))
        recover_start_loading(keeper, &info);
    record_look(keeper, &info);
}

static void poll_jobs(struct keeper *keeper)
{
    enum job_result loaded = job_poll(&keeper->loading);
    if (loaded == JOB_FAILED)
        job_back_off(&keeper->loading, keeper->options->name);
    if (loaded == JOB_SUCCEEDED) {
        keeper->schedule.is_outdated = false;
        recover_note_loaded(keeper);
    }
    if (job_poll(&keeper->replicating) != JOB_NO_NEWS) {
        keeper->replicating.failures = 0;
        job_back_off(&keeper->replicating, keeper->options->name);
    }
    if (keeper->origin == FROM_FLEET && job_may_start(&keeper->replicating))
        start_replicator(keeper);
}

/* Whether the segment is still the filter, and sound. If it has lost its name, recover from that.
 */
static bool holds_the_filter(struct keeper *keeper)
{
    uint64_t identity;
    int status = shmbloom_refresh(keeper->filter);
    shmbloom_status(keeper->filter, &identity);
    if (identity == keeper->log.state.identity)
        return true;
    if (!job_may_start(&keeper->attaching))
        return false;
    if (status == -ENOENT || identity ? !recover_segment(keeper)
                                      : !explain(keeper->options->name, status))
        job_back_off(&keeper->attaching, keeper->options->name);
    return false;
}

void keeper_step(struct keeper *keeper)
{
    poll_jobs(keeper);
    bool holds = keeper->segment && holds_the_filter(keeper);
    if (!keeper->segment) {
        attach(keeper);
        holds = keeper->segment;
    }
    if (!holds)
        return;
    shmbloom_maintain(keeper->filter);
    record_step(keeper);
    if (monotonic_now_ms() >= keeper->look_ms)
        look(keeper);
}

bool keeper_stop(struct keeper *keeper, bool for_good)
{
    job_stop(&keeper->loading);
    job_stop(&keeper->replicating);
    keeper->attaching.retry_ms = 0;
    if (keeper->segment && !holds_the_filter(keeper) && !keeper->segment)
        attach(keeper);
    bool ok = !keeper->segment || !holds_the_filter(keeper) || record_stop(keeper, for_good);
    job_stop(&keeper->saving);
    if (keeper->segment && for_good)
        shmbloom_replica_disown(keeper->segment);
    shmbloom_replica_close(keeper->segment);
    shmbloom_close(keeper->filter);
    log_close(&keeper->log);
    free(keeper);
    return ok;
}
