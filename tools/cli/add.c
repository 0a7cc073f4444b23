/* shmbloom add */
#include "cli/commands.h"
#include "cli/gather.h"
#include "cli/output.h"
#include "common/clock.h"
#include "common/human.h"
#include "ops/explain.h"

#define DEFAULT_WAIT_MS 5000
#define REFRESH_EVERY_MS 5

/* --print-new stops once the filter drops new lines at this many times the asked rate. */
#define TOLERATED_EXCESS 2

struct adding {
    const struct options *options;
    struct shmbloom *filter;
    int64_t refreshed_ms;
    uint64_t keys_until_look;
    struct shmbloom_info info; /* as of the last look */
};

/* Looking is slow, so the next look is after half the room that is left, or a small step. */
static bool drops_too_many(struct adding *adding)
{
    const struct shmbloom_info *info = &adding->info;
    if (adding->keys_until_look || shmbloom_info(adding->filter, &adding->info) != 0)
        return false;
    uint64_t room = info->capacity > info->count ? info->capacity - info->count : 0;
    adding->keys_until_look = room / 2 + info->count / 64 + 1;
    return info->over_capacity && info->estimated_error_rate > TOLERATED_EXCESS * info->error_rate;
}

static bool refuse_to_drop(const struct adding *adding)
{
    const struct shmbloom_info *info = &adding->info;
    return complain("%s: it would take %s of the new lines for old ones, rather than %s, since %s. "
                    "The rest of the input was not added.\n"
                    "Give it room to grow, or make it larger.",
                    adding->options->name, human_rate(info->estimated_error_rate).text,
                    human_rate(info->error_rate).text, info->over_capacity_cause);
}

/* Add the batch's keys while the filter can still tell the new ones. Returns how many, or an error.
 */
static ssize_t add_while_it_tells(struct adding *adding, const struct batch *batch, uint8_t *is_new)
{
    size_t done = 0;
    while (done < batch->count &&
           !(adding->options->printing.print_new && drops_too_many(adding))) {
        size_t step = batch->count - done;
        if (adding->keys_until_look) {
            step = step < adding->keys_until_look ? step : adding->keys_until_look;
            adding->keys_until_look -= step;
        }
        int error = shmbloom_add_many(adding->filter, batch->keys + done, step, is_new + done);
        if (error)
            return error;
        done += step;
    }
    return (ssize_t)done;
}

static bool add_batch(void *context, const struct batch *batch)
{
    static const char *const labels[] = {NULL, ""};
    struct adding *adding = context;
    uint8_t is_new[BATCH_KEYS] = {0};
    /* After a pause in the input, do not go on for a tick with a segment that has been deleted. */
    if (monotonic_now_ms() - adding->refreshed_ms > REFRESH_EVERY_MS) {
        shmbloom_refresh(adding->filter);
        adding->refreshed_ms = monotonic_now_ms();
    }
    ssize_t added = add_while_it_tells(adding, batch, is_new);
    int error = added < 0 ? (int)added : 0;
    for (const struct aliases *aliases = batch->aliases;
         !error && aliases < batch->aliases + ALIAS_SORTS; aliases++) {
        size_t count = aliases->count;
        while (count && aliases->index[count - 1] >= added)
            count--;
        error = shmbloom_add_many(adding->filter, aliases->keys, count, NULL);
    }
    if (error)
        return explain(adding->options->name, error);
    return !adding->options->printing.print_new ||
           (output_keys(adding->options, batch, is_new, labels) &&
            ((size_t)added == batch->count || refuse_to_drop(adding)));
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
    struct adding adding = {options, explain_open(options->name, 0), monotonic_now_ms()};
    if (!adding.filter)
        return EXIT_ERROR;
    /* A key of a refused file would not be "new" once the file is mended. */
    struct gather how = {options->printing.print_new ? NULL : "adding",
                         .rehearsal = &(struct sink){0}};
    bool ok = gather_keys(options, how, &(struct sink){add_batch, &adding});
    ok = ok && (!options->wait || await_fleet(&adding));
    if (ok)
        explain_if_overfull(adding.filter, options->name);
    shmbloom_close(adding.filter);
    return ok ? EXIT_OK : EXIT_ERROR;
}
