/* shmbloom create, clear, disable, enable and drop */
#include "commands.h"
#include "explain.h"
#include "human.h"

#include <errno.h>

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
    if (error)
        explain(error == -ENODATA ? options->like : options->name, error);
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

    if (error == -ENOSPC)
        complain("%s: the filter needs %s but /dev/shm has %s free; it was not created.\n"
                 "Enlarge /dev/shm (in Docker: --shm-size), or ask for a higher --error-rate.",
                 options->name, human_bytes(plan.segment_bytes + plan.spare_bytes).text,
                 human_bytes(plan.shm_free_bytes).text);
    else if (error)
        explain(options->name, error);
    else if (!options->quiet)
        printf("%s: created: %s, for %s at %s.\n", options->name,
               human_bytes(plan.filter_bytes).text, human_many(wanted->capacity, "key").text,
               human_rate(plan.error_rate).text);
    return error ? EXIT_ERROR : EXIT_OK;
}

static int apply(const struct options *options, int (*action)(struct shmbloom *filter))
{
    struct shmbloom *filter = explain_open(options->name, SHMBLOOM_MAY_BE_MISSING);
    if (!filter)
        return EXIT_ERROR;
    int error = action(filter);
    if (error)
        explain(options->name, error);
    shmbloom_close(filter);
    return error ? EXIT_ERROR : EXIT_OK;
}

int command_clear(const struct options *options)
{
    return apply(options, shmbloom_clear);
}

int command_disable(const struct options *options)
{
    return apply(options, shmbloom_disable);
}

int command_enable(const struct options *options)
{
    return apply(options, shmbloom_enable);
}

int command_drop(const struct options *options)
{
    return apply(options, shmbloom_drop);
}
