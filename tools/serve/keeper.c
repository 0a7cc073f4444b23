#include "keeper.h"

#include "../commands.h"
#include "../explain.h"
#include "../fleet/replicator.h"
#include "schedule.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LOOK_EVERY_MS 1000

static int with_snapshot(int (*command)(const struct options *options),
                         const struct options *options, bool quiet)
{
    struct options how = *options;
    how.keys = (const char *[]){options->serve.snapshot, NULL};
    how.quiet = quiet;
    return command(&how);
}

static int save(const void *options)
{
    return with_snapshot(command_save, options, true);
}

static int restore(const void *options)
{
    return with_snapshot(command_restore, options, false);
}

/* A snapshot that cannot be read is not the same as none. */
static bool has_snapshot(const struct options *options)
{
    return options->serve.snapshot &&
           (access(options->serve.snapshot, F_OK) == 0 || errno != ENOENT);
}

static bool run_now(struct job *job, int (*work)(const void *context),
                    const struct options *options)
{
    enum job_result result = JOB_FAILED;
    if (job_start(job, work, options))
        while ((result = job_poll(job)) == JOB_NO_NEWS)
            usleep(1000);
    return result == JOB_SUCCEEDED;
}

/* With a source it starts unloaded, since a snapshot would lack recent keys. So it does if its
 * snapshot is damaged: being unloaded, it is then never saved over that snapshot. */
static bool make(struct keeper *keeper)
{
    const struct options *options = keeper->options;
    struct shmbloom_options wanted = options->rebuild.filter;
    wanted.unloaded = schedule_has_source(options) || has_snapshot(options);
    if (wanted.unloaded && !schedule_has_source(options) &&
        run_now(&keeper->loading, restore, options))
        return true;
    int error = shmbloom_create(options->name, &wanted);
    if (error && error != -EEXIST)
        return explain(options->name, error);
    printf("%s: created%s.\n", options->name,
           wanted.unloaded ? "; it answers \"unknown\" until it is loaded" : "");
    keeper->loading.retry_ms = input_now_ms() + SCHEDULE_ORPHAN_MS;
    return true;
}

/* A source's next rebuild applies or refuses what has changed; without one, nothing does. */
static void compare(const struct keeper *keeper)
{
    const struct shmbloom_options *wanted = &keeper->options->rebuild.filter;
    struct shmbloom_info info;
    if (schedule_has_source(keeper->options) || shmbloom_info(keeper->filter, &info) != 0)
        return;
    if (wanted->window_ms != info.window_ms || wanted->fold_case != info.fold_case ||
        wanted->no_refresh != info.no_refresh ||
        (wanted->kind == SHMBLOOM_COUNTING) != (strcmp(info.kind, "counting") == 0) ||
        (wanted->error_rate > 0 && wanted->error_rate != info.error_rate))
        complain("%s: warning: the filter keeps the kind and rate that it was made with, which are "
                 "not those configured.\n"
                 "To start anew without its keys, remove its snapshot and drop it.",
                 keeper->options->name);
}

static bool is_same(const struct options *a, const struct options *b)
{
    for (size_t i = 0; i < OPTIONS_MOST; i++)
        if (a->values[i] && b->values[i] ? strcmp(a->values[i], b->values[i]) != 0
                                         : a->values[i] != b->values[i])
            return false;
    return true;
}

/* A filter whose section no longer names Redis answers from its own keys again. */
static void make_local(const struct keeper *keeper)
{
    struct shmbloom_replica *replica;
    if (shmbloom_replica_open(&replica, keeper->filter) == 0)
        shmbloom_replica_set_mode(replica, SHMBLOOM_LOCAL);
    shmbloom_replica_close(replica);
}

void keeper_reconfigure(struct keeper *keeper, const struct options *options)
{
    if (!is_same(keeper->options, options))
        job_stop(&keeper->replicating);
    keeper->options = options;
    keeper->look_ms = 0;
    if (keeper->loading.failures)
        keeper->loading.retry_ms = keeper->loading.failures = 0;
    int64_t save_ms = input_now_ms() + options->serve.save_every_ms;
    if (!keeper->save_ms || save_ms < keeper->save_ms)
        keeper->save_ms = save_ms;
    if (!options->fleet.redis)
        make_local(keeper);
    compare(keeper);
}

/* Without a seed of its own, the filter cannot be made while Redis is down. Then the pools start
 * all the same, and their adds fail until it is back. */
static bool start_replicating(struct keeper *keeper)
{
    int64_t give_up_ms = input_now_ms() + keeper->options->fleet.deadline_ms;
    if (!job_start(&keeper->replicating, replicator_run, keeper->options))
        return false;
    while (shmbloom_refresh(keeper->filter) == -ENOENT && input_now_ms() < give_up_ms) {
        if (job_poll(&keeper->replicating) != JOB_NO_NEWS)
            return false;
        usleep(10000);
    }
    return true;
}

struct keeper *keeper_start(const struct options *options)
{
    struct keeper *keeper = calloc(1, sizeof *keeper);
    if (!keeper) {
        complain("out of memory.");
        return NULL;
    }
    keeper->options = options;
    int error = shmbloom_open(&keeper->filter, options->name, SHMBLOOM_MAY_BE_MISSING);
    if (!error)
        error = shmbloom_verify_owner(keeper->filter, &options->rebuild.filter);
    bool ok = !error || error == -ENOENT || explain(options->name, error);
    if (ok && (options->fleet.redis ? start_replicating(keeper) : !error || make(keeper))) {
        keeper_reconfigure(keeper, options);
        return keeper;
    }
    shmbloom_close(keeper->filter);
    free(keeper);
    return NULL;
}

/* A replica that is stale may have only just been made, and be all but empty. */
static bool is_worth_saving(const struct keeper *keeper)
{
    int status = shmbloom_refresh(keeper->filter);
    return keeper->options->serve.snapshot &&
           shmbloom_verify_owner(keeper->filter, &keeper->options->rebuild.filter) !=
               -EKEYREJECTED &&
           status != -ENOENT && status != -ENODATA && status != -ETIME;
}

static void start_what_is_due(struct keeper *keeper, const struct shmbloom_info *info)
{
    const struct options *options = keeper->options;
    bool unloaded = strcmp(info->state, "unloaded") == 0;
    /* A fleet rebuilds only once its hosts are caught up, and one with too many layers to merge
     * another's never would be. */
    bool is_crowded =
        info->layer_count >= SCHEDULE_MANY_LAYERS && strcmp(info->state, "ready") != 0;
    if ((!options->fleet.redis || is_crowded) && job_may_start(&keeper->loading)) {
        if (schedule_rebuild_is_due(options, info))
            job_start(&keeper->loading, schedule_rebuild, options);
        else if (unloaded && !options->fleet.redis && !schedule_has_source(options) &&
                 has_snapshot(options))
            job_start(&keeper->loading, restore, options);
    }
    if (is_worth_saving(keeper) && input_now_ms() >= keeper->save_ms &&
        job_may_start(&keeper->saving)) {
        keeper->save_ms = input_now_ms() + options->serve.save_every_ms;
        job_start(&keeper->saving, save, options);
    }
}

static void look(struct keeper *keeper)
{
    const struct serve_options *serve = &keeper->options->serve;
    int64_t every_ms = LOOK_EVERY_MS;
    if (serve->rebuild_every_ms && serve->rebuild_every_ms < every_ms)
        every_ms = serve->rebuild_every_ms;
    if (serve->save_every_ms && serve->save_every_ms < every_ms)
        every_ms = serve->save_every_ms;
    keeper->look_ms = input_now_ms() + every_ms;

    struct shmbloom_info info;
    int error = shmbloom_verify_owner(keeper->filter, &keeper->options->rebuild.filter);
    if (!error)
        error = shmbloom_info(keeper->filter, &info);
    if (!error)
        start_what_is_due(keeper, &info);
    else if (!keeper->options->fleet.redis && job_may_start(&keeper->loading) &&
             !(error == -ENOENT ? make(keeper) : explain(keeper->options->name, error)))
        job_back_off(&keeper->loading, keeper->options->name);
}

void keeper_step(struct keeper *keeper)
{
    if (job_poll(&keeper->loading) == JOB_FAILED)
        job_back_off(&keeper->loading, keeper->options->name);
    if (job_poll(&keeper->saving) == JOB_FAILED) {
        keeper->save_ms = 0;
        job_back_off(&keeper->saving, keeper->options->name);
    }
    if (job_poll(&keeper->replicating) != JOB_NO_NEWS) {
        keeper->replicating.failures = 0;
        job_back_off(&keeper->replicating, keeper->options->name);
    }
    if (keeper->options->fleet.redis && job_may_start(&keeper->replicating))
        job_start(&keeper->replicating, replicator_run, keeper->options);
    shmbloom_maintain(keeper->filter);
    if (input_now_ms() >= keeper->look_ms)
        look(keeper);
}

bool keeper_stop(struct keeper *keeper)
{
    job_stop(&keeper->loading);
    job_stop(&keeper->saving);
    job_stop(&keeper->replicating);
    bool ok =
        !is_worth_saving(keeper) || with_snapshot(command_save, keeper->options, false) == EXIT_OK;
    shmbloom_close(keeper->filter);
    free(keeper);
    return ok;
}
