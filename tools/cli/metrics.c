/* shmbloom metrics. A filter's name needs no escaping in a label. */
#include "cli/commands.h"
#include "fleet/status.h"
#include "ops/fetch.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum metric {
    EPOCH,
    KEYS,
    SOURCE_KEYS,
    CAPACITY,
    FILL,
    ASKED_RATE,
    ESTIMATED_RATE,
    OVER_CAPACITY,
    LAYERS,
    FILTER_BYTES,
    SEGMENT_BYTES,
    REBUILDING,
    REBUILDS,
    REBUILD_AGE,
    REBUILD_DURATION,
    REBUILD_SUCCESS,
    MISSED_KEYS,
    MISSES_A_WRITER,
    SERVE_UP,
    FALSE_POSITIVES,
    MEMBERS,
    SILENT_MEMBERS,
    LAG,
    METRIC_COUNT,
};

static const struct {
    const char *name;
    const char *help;
} metrics[METRIC_COUNT] = {
    [EPOCH] = {"epoch", "Rises whenever the list of layers changes."},
    [KEYS] = {"keys", "Keys in the filter."},
    [SOURCE_KEYS] = {"source_keys", "Keys in the source of the last rebuild, or 0."},
    [CAPACITY] = {"capacity_keys", "Keys that the present layers hold at the asked error rate."},
    [FILL] = {"fill_ratio", "Keys over capacity."},
    [ASKED_RATE] = {"asked_error_rate", "The error rate that was asked for."},
    [ESTIMATED_RATE] = {"estimated_error_rate", "The error rate, estimated from the bits."},
    [OVER_CAPACITY] = {"over_capacity", "1 if it holds too many keys to meet its error rate."},
    [LAYERS] = {"layers", "Layers that a check may have to ask."},
    [FILTER_BYTES] = {"filter_bytes", "Memory of the layers."},
    [SEGMENT_BYTES] = {"segment_bytes", "All memory that the filter has allocated."},
    [REBUILDING] = {"rebuilding", "1 while a rebuild or restore is running."},
    [REBUILDS] = {"rebuilds_total", "Rebuilds, restores and clears that succeeded."},
    [REBUILD_AGE] = {"last_rebuild_age_seconds", "Time since the last that succeeded."},
    [REBUILD_DURATION] = {"last_rebuild_duration_seconds", "How long that one took."},
    [REBUILD_SUCCESS] = {"last_rebuild_success", "0 if the last attempt failed or was killed."},
    [MISSED_KEYS] = {"missed_keys",
                     "Keys of the last rebuild's source that had been called absent."},
    [MISSES_A_WRITER] = {"misses_a_writer", "1 if there were such keys, though it takes adds."},
    [SERVE_UP] = {"serve_up", "0 if the serve that looked after it has stopped."},
    [FALSE_POSITIVES] = {"false_positives_total", "False positives that the application reported."},
    [MEMBERS] = {"fleet_members", "Hosts that replicate the filter."},
    [SILENT_MEMBERS] = {"fleet_silent_members", "Those not heard for a whole deadline."},
    [LAG] = {"fleet_lag_seconds", "This host has every add that is older than this."},
};

struct filter_metrics {
    char name[SHMBLOOM_MAX_NAME + 1];
    const char *state;
    double values[METRIC_COUNT]; /* NaN for none */
    uint64_t answers[3];
};

struct collection {
    struct filter_metrics *filters;
    size_t count;
};

static void measure(double values[METRIC_COUNT], const struct shmbloom_info *info)
{
    values[EPOCH] = (double)info->epoch;
    values[KEYS] = (double)info->count;
    values[SOURCE_KEYS] = (double)info->last_rebuild.keys;
    values[CAPACITY] = (double)info->capacity;
    values[FILL] = values[KEYS] / values[CAPACITY];
    values[ASKED_RATE] = info->error_rate;
    values[ESTIMATED_RATE] = info->estimated_error_rate;
    values[OVER_CAPACITY] = info->over_capacity;
    values[LAYERS] = info->layer_count;
    values[FILTER_BYTES] = (double)info->filter_bytes;
    values[SEGMENT_BYTES] = (double)info->segment_bytes;
    values[REBUILDING] = info->rebuilding;
    values[REBUILDS] = (double)info->rebuilds;
    values[FALSE_POSITIVES] = (double)info->false_positives;
    if (info->missed_keys >= 0) {
        values[MISSED_KEYS] = (double)info->missed_keys;
        values[MISSES_A_WRITER] = info->misses_a_writer;
    }
    if (info->is_served)
        values[SERVE_UP] = info->serve_is_alive;
    if (info->rebuilds) {
        values[REBUILD_AGE] = (double)info->last_rebuild.age_ms / 1000;
        values[REBUILD_DURATION] = (double)info->last_rebuild.took_ms / 1000;
    }
    if (info->rebuilds || info->last_attempt_problem)
        values[REBUILD_SUCCESS] = !info->last_attempt_problem;
}

static void measure_fleet(double values[METRIC_COUNT], const char *name)
{
    struct ledger *ledger = ledger_fetch(name);
    if (!ledger)
        return;
    struct fleet_summary summary = status_summary(ledger);
    values[MEMBERS] = summary.members;
    values[SILENT_MEMBERS] = summary.silent;
    values[LAG] = summary.lag_ms < 0 ? NAN : (double)summary.lag_ms / 1000;
    free(ledger);
}

static int collect(const char *name, void *context)
{
    struct collection *all = context;
    struct shmbloom_info info;
    int error = fetch_info(name, &info);
    if (error == -ENOENT)
        return 0;
    struct filter_metrics *filters = reallocarray(all->filters, all->count + 1, sizeof *filters);
    if (!filters)
        return -ENOMEM;
    all->filters = filters;
    struct filter_metrics *filter = &filters[all->count++];
    snprintf(filter->name, sizeof filter->name, "%s", name);
    filter->state = error ? "error" : info.state;
    for (int i = 0; i < METRIC_COUNT; i++)
        filter->values[i] = NAN;
    if (!error) {
        measure(filter->values, &info);
        if (info.replicated)
            measure_fleet(filter->values, name);
        memcpy(filter->answers, info.answers, sizeof filter->answers);
    }
    return 0;
}

static void print_heading(const char *name, const char *help)
{
    printf("# HELP shmbloom_%s %s\n# TYPE shmbloom_%s %s\n", name, help, name,
           strstr(name, "_total") ? "counter" : "gauge");
}

static void print_labelled(const struct filter_metrics *filters, const struct filter_metrics *end)
{
    static const char *const states[] = {"ready", "unloaded", "disabled", "stale", "error"};
    print_heading("state", "1 for the filter's state. In any but ready, it answers unknown.");
    for (const struct filter_metrics *filter = filters; filter < end; filter++)
        for (size_t i = 0; i < sizeof states / sizeof states[0]; i++)
            printf("shmbloom_state{filter=\"%s\",state=\"%s\"} %d\n", filter->name, states[i],
                   strcmp(filter->state, states[i]) == 0);
    print_heading("checks_total", "Answers given through handles that may write.");
    for (const struct filter_metrics *filter = filters; filter < end; filter++)
        for (enum shmbloom_answer answer = 0;
             answer <= SHMBLOOM_UNKNOWN && !isnan(filter->values[EPOCH]); answer++)
            printf("shmbloom_checks_total{filter=\"%s\",answer=\"%s\"} %zu\n", filter->name,
                   shmbloom_answer_name(answer), (size_t)filter->answers[answer]);
}

int command_metrics(const struct options *options)
{
    (void)options;
    struct collection all = {0};
    int error = shmbloom_list(collect, &all);
    if (error)
        complain("cannot list /dev/shm: %s.", shmbloom_strerror(error));
    else if (all.count)
        print_labelled(all.filters, all.filters + all.count);
    for (int metric = 0; !error && all.count && metric < METRIC_COUNT; metric++) {
        print_heading(metrics[metric].name, metrics[metric].help);
        for (size_t i = 0; i < all.count; i++)
            if (!isnan(all.filters[i].values[metric]))
                printf("shmbloom_%s{filter=\"%s\"} %.15g\n", metrics[metric].name,
                       all.filters[i].name, all.filters[i].values[metric]);
    }
    free(all.filters);
    return error ? EXIT_ERROR : EXIT_OK;
}
