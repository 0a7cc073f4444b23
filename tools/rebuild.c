/* shmbloom rebuild, and shmbloom restore */
#include "commands.h"
#include "explain.h"
#include "human.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <string.h>

struct feeding {
    const char *name;
    struct shmbloom_rebuild *rebuild;
};

static bool feed_batch(void *context, const struct batch *batch)
{
    const struct feeding *feeding = context;
    int error = shmbloom_rebuild_feed(feeding->rebuild, batch->keys, batch->count);
    for (int sort = 0; !error && sort < ALIAS_SORTS; sort++)
        error = shmbloom_rebuild_feed_aliases(feeding->rebuild, batch->aliases[sort].keys,
                                              batch->aliases[sort].count);
    if (!error)
        return true;
    return complain("%s: out of memory while holding the source's keys.\n"
                    "Give -n: a rebuild that knows its size holds none.",
                    feeding->name);
}

static bool explain_rebuild(const struct options *options, int error,
                            const struct shmbloom_rebuild_report *report)
{
    const char *name = options->name;
    if (error == -ENOSPC && report->needed_bytes)
        return complain("%s: the rebuild needs %s but /dev/shm has %s free.\n"
                        "Enlarge /dev/shm (in Docker: --shm-size), or ask for a higher "
                        "--error-rate%s.",
                        name, human_bytes(report->needed_bytes).text,
                        human_bytes(report->free_bytes).text,
                        options->rebuild.offline || !report->previous_keys
                            ? ""
                            : ", or free the old keys first with --offline");
    if (error == -ERANGE) {
        double percent = 100 - 100 * (double)report->keys / (double)report->previous_keys;
        return complain("%s: the source has %s, %.3g%% fewer than the previous source's %s, so it "
                        "may be cut short.\nIf it is meant to shrink, give --max-shrink %.0f.",
                        name, human_many(report->keys, "key").text, percent,
                        human_count(report->previous_keys).text, fmin(100, floor(percent) + 1));
    }
    if (error == -ESTALE && report->older_by_ms)
        return complain("%s: the source is %s older than the previous source, so it may lack "
                        "keys.\nUse a newer one, or give its real time with --as-of. If it is the "
                        "whole truth as of now, give --carry 0.",
                        name, human_duration((uint64_t)report->older_by_ms).text);
    return explain(name, error);
}

static bool rebuild_from(struct input *input, struct shmbloom *filter,
                         const struct options *options, struct shmbloom_rebuild_report *report)
{
    struct shmbloom_rebuild_options how = options->rebuild;
    how.cancel = &input_signal;
    if (!how.source_time_ms) {
        how.source_time_ms = input->modified_ms;
        how.source_birth_ms = input->born_ms;
    }
    struct feeding feeding = {options->name};
    int error = shmbloom_rebuild_begin(&feeding.rebuild, filter, &how, report);
    if (error)
        return explain_rebuild(options, error, report);

    struct reader_options reader = options->reader;
    reader.whole_lines = true;
    reader.progress.verb = options->quiet ? NULL : "reading";
    reader.progress.expected_keys =
        report->previous_keys ? report->previous_keys : report->capacity;
    if (!reader_run(input, &reader, &(struct sink){feed_batch, &feeding}) ||
        !input_held_still(input)) {
        shmbloom_rebuild_abort(feeding.rebuild);
        return false;
    }
    error = shmbloom_rebuild_commit(feeding.rebuild, report);
    return !error || explain_rebuild(options, error, report);
}

static bool restore_from(struct input *input, struct shmbloom *filter,
                         const struct options *options, struct shmbloom_rebuild_report *report)
{
    struct shmbloom_rebuild_options how = options->rebuild;
    how.cancel = &input_signal;
    /* The library reads without poll(), and a FIFO reads as empty until it has a writer. */
    while (poll(&(struct pollfd){input->fd, POLLIN, 0}, 1, 100) <= 0 && !input_signal)
        continue;
    fcntl(input->fd, F_SETFL, fcntl(input->fd, F_GETFL) & ~O_NONBLOCK);
    int error = shmbloom_restore(filter, input->fd, &how, report);
    return !error || explain_rebuild(options, error, report);
}

static void report_success(struct shmbloom *filter, const struct options *options, bool restored,
                           const struct shmbloom_rebuild_report *report)
{
    const char *name = options->name;
    if (!options->quiet && restored)
        printf("%s: restored in %s from a snapshot that is %s old: %s, %s carried over; now %s.\n",
               name, human_duration(report->took_ms).text,
               human_duration(report->snapshot_age_ms).text, human_many(report->keys, "key").text,
               human_many(report->carried_adds, "add").text,
               human_bytes(report->filter_bytes).text);
    else if (!options->quiet)
        printf("%s: rebuilt in %s: %s read, %s carried over; now %s, for %s at %s.\n", name,
               human_duration(report->took_ms).text, human_many(report->keys, "key").text,
               human_many(report->carried_adds, "add").text, human_bytes(report->filter_bytes).text,
               human_many(report->capacity, "key").text, human_rate(report->error_rate).text);
    fflush(stdout);
    if (report->kept_layers)
        complain("%s: kept %s, since the journal does not hold every add made within the "
                 "carry.\nNo key is lost. Memory and error rate are higher until a rebuild after "
                 "the carry has passed.",
                 name, human_many(report->kept_layers, "old layer").text);
    if (report->keys + report->carried_adds > report->capacity)
        explain_if_overfull(filter, name);
    if (shmbloom_status(filter, NULL) == -ESHUTDOWN)
        explain(name, -ESHUTDOWN);
}

static void report_failure(struct shmbloom *filter, const char *name, int status_before)
{
    int status = shmbloom_refresh(filter);
    if (status == -ENODATA)
        fprintf(stderr, "%s answers \"unknown\" until a rebuild succeeds.\n", name);
    else if (status == -ENOENT && status_before == -ENOENT)
        fprintf(stderr, "%s was not created.\n", name);
    else if (status == status_before)
        fprintf(stderr, "%s is unchanged.\n", name);
}

static int replace_keys(const struct options *options, const struct input_options *source,
                        bool restoring)
{
    struct input input;
    if (!input_open(&input, source))
        return EXIT_ERROR;
    input_catch_signals();
    struct shmbloom *filter = explain_open(options->name, SHMBLOOM_MAY_BE_MISSING);
    bool ok = false;
    if (filter) {
        struct shmbloom_rebuild_report report;
        int status_before = shmbloom_status(filter, NULL);
        ok = (restoring ? restore_from : rebuild_from)(&input, filter, options, &report);
        if (ok)
            report_success(filter, options, restoring, &report);
        else
            report_failure(filter, options->name, status_before);
    }
    shmbloom_close(filter);
    input_close(&input);
    return ok ? EXIT_OK : EXIT_ERROR;
}

int command_rebuild(const struct options *options)
{
    return replace_keys(options, &options->input, false);
}

int command_restore(const struct options *options)
{
    return replace_keys(options, &(struct input_options){.path = options->keys[0]}, true);
}
