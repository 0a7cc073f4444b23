/* shmbloom create, clear, disable, enable and drop */
#include "cli/commands.h"
#include "common/human.h"
#include "ops/explain.h"
#include "serve/state_dir.h"

#include <errno.h>

/* With --if-missing a filter of the name will do, unless it is a stranger's or of another kind. */
static int accept_existing(const struct options *options)
{
    struct shmbloom *filter = explain_open(options->name, SHMBLOOM_READ_ONLY);
    if (!filter)
        return EXIT_ERROR;
    int error = shmbloom_verify_options(filter, &options->rebuild.filter);
    shmbloom_close(filter);
    if (error)
        explain(options->name, error);
    else if (!options->quiet)
        printf("%s: exists already.\n", options->name);
    return error ? EXIT_ERROR : EXIT_OK;
}

static int create_like(const struct options *options)
{
    const struct shmbloom_options *wanted = &options->rebuild.filter;
    if (wanted->capacity || wanted->error_rate > 0 || wanted->kind || wanted->window_ms ||
        wanted->fold_case || wanted->has_seed || wanted->max_bytes) {
        complain("--like gives the kind, size, rate and seed; leave those options out.");
        return EXIT_ERROR;
    }
    struct shmbloom *model =
        options_check_name(options->like) ? explain_open(options->like, SHMBLOOM_READ_ONLY) : NULL;
    if (!model)
        return EXIT_ERROR;
    int error = shmbloom_create_like(options->name, model, wanted);
    shmbloom_close(model);
    if (error == -EEXIST && options->if_missing)
        return accept_existing(options);
    if (error)
        explain(error == SHMBLOOM_E_NOT_LOADED ? options->like : options->name, error);
    else if (!options->quiet)
        printf("%s: created like %s.\n", options->name, options->like);
    return error ? EXIT_ERROR : EXIT_OK;
}

int command_create(const struct options *options)
{
    if (options->like)
        return create_like(options);
    const struct shmbloom_options *wanted = &options->rebuild.filter;
    struct shmbloom_plan plan;
    int error = shmbloom_plan(wanted, &plan);
    if (!error)
        error = shmbloom_create(options->name, wanted);

    if (error == -EEXIST && options->if_missing)
        return accept_existing(options);
    if (error == -ENOSPC)
        explain_no_room(options->name, "the filter", plan.segment_bytes + plan.spare_bytes,
                        plan.shm_free_bytes, plan.limited_by_cgroup, "");
    else if (error)
        explain(options->name, error);
    else if (!options->quiet)
        printf("%s: created: %s, for %s at %s.\n", options->name,
               human_bytes(plan.filter_bytes).text, human_many(wanted->capacity, "key").text,
               human_rate(plan.error_rate).text);
    return error ? EXIT_ERROR : EXIT_OK;
}

static int apply(const struct options *options,
                 int (*action)(struct shmbloom *filter, const struct options *options))
{
    struct shmbloom *filter = explain_open(options->name, SHMBLOOM_MAY_BE_MISSING);
    if (!filter)
        return EXIT_ERROR;
    int error = action(filter, options);
    if (error)
        explain(options->name, error);
    shmbloom_close(filter);
    return error ? EXIT_ERROR : EXIT_OK;
}

static int clear(struct shmbloom *filter, const struct options *options)
{
    (void)options;
    return shmbloom_clear(filter);
}

static int disable(struct shmbloom *filter, const struct options *options)
{
    return state_dir_switch(filter, options->name, true);
}

static int accept_loss(struct shmbloom *filter)
{
    struct shmbloom_replica *replica;
    int error = shmbloom_replica_open(&replica, filter);
    if (!error)
        error = shmbloom_replica_set_unsure(replica, false);
    shmbloom_replica_close(replica);
    return error;
}

static int enable(struct shmbloom *filter, const struct options *options)
{
    struct shmbloom_info info;
    int error = state_dir_switch(filter, options->name, false);
    if (!error && options->force && shmbloom_info(filter, &info) == 0 && info.unsure_for_ms >= 0)
        error = accept_loss(filter);
    if (error || shmbloom_info(filter, &info) != 0)
        return error;
    if (info.unsure_for_ms >= 0)
        complain("%s: " EXPLAIN_UNSURE "\n%s", options->name, explain_unsure(options->name).text);
    else if (!info.is_loaded)
        complain("%s: it answers \"unknown\" until it is loaded.", options->name);
    return 0;
}

static int drop(struct shmbloom *filter, const struct options *options)
{
    return state_dir_drop(filter, options->name);
}

int command_clear(const struct options *options)
{
    return apply(options, clear);
}

int command_disable(const struct options *options)
{
    return apply(options, disable);
}

int command_enable(const struct options *options)
{
    return apply(options, enable);
}

int command_drop(const struct options *options)
{
    return apply(options, drop);
}
