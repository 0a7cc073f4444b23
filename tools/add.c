/* shmbloom add */
#include "commands.h"
#include "explain.h"
#include "gather.h"
#include "output.h"

#define DEFAULT_WAIT_MS 5000

struct adding {
    const struct options *options;
    struct shmbloom *filter;
};

static bool add_batch(void *context, const struct batch *batch)
{
    static const char *const labels[] = {NULL, ""};
    const struct adding *adding = context;
    uint8_t is_new[BATCH_KEYS];
    int error = shmbloom_add_many(adding->filter, batch->keys, batch->count, is_new);
    for (int sort = 0; !error && sort < ALIAS_SORTS; sort++)
        error = shmbloom_add_many(adding->filter, batch->aliases[sort].keys,
                                  batch->aliases[sort].count, NULL);
    if (error)
        return explain(adding->options->name, error);
    return !adding->options->print_new || output_keys(adding->options, batch, is_new, labels);
}

static bool await_fleet(const struct adding *adding)
{
    int64_t timeout_ms = adding->options->input.timeout_ms;
    int error =
        shmbloom_wait(adding->filter, (uint64_t)(timeout_ms ? timeout_ms : DEFAULT_WAIT_MS));
    return !error || explain(adding->options->name, error);
}

int command_add(const struct options *options)
{
    struct adding adding = {options, explain_open(options->name, 0)};
    if (!adding.filter)
        return EXIT_ERROR;
    /* A key of a refused file would not be "new" once the file is mended. */
    struct gather how = {options->print_new ? NULL : "adding", .rehearsal = &(struct sink){0}};
    bool ok = gather_keys(options, how, &(struct sink){add_batch, &adding});
    ok = ok && (!options->wait || await_fleet(&adding));
    if (ok)
        explain_if_overfull(adding.filter, options->name);
    shmbloom_close(adding.filter);
    return ok ? EXIT_OK : EXIT_ERROR;
}
