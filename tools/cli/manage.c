/* shmbloom create, clear, disable, enable and drop */
#include "cli/commands.h"
#include "fleet/status.h"
#include "ops/create.h"
#include "ops/explain.h"
#include "state/state_dir.h"

int command_create(const struct options *options)
{
    struct create_request request = {options->name, options->rebuild.filter, options->like,
                                     options->if_missing, options->quiet};
    return ops_create(&request) ? EXIT_OK : EXIT_ERROR;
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
    if (!options->force && status_fetch(options->name).is_lost) {
        complain("%s: " STATUS_LOST, options->name);
        return EXIT_ERROR;
    }
    return apply(options, enable);
}

int command_drop(const struct options *options)
{
    return apply(options, drop);
}
