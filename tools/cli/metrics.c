/* shmbloom metrics. A filter's name needs no escaping in a label. */
#include "cli/commands.h"
#include "cli/info.h"
#include "fleet/status.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct filter_metrics {
    char name[SHMBLOOM_MAX_NAME + 1];
    const char *state;
    struct shmbloom_field *fields; /* NULL if the filter cannot be read */
    uint64_t answers[3];
    struct fleet_status fleet;
};

struct collection {
    struct filter_metrics *filters;
    size_t count;
    const struct shmbloom_field *headings; /* the fields of any filter that could be read */
    int field_count;
};

static int collect(const char *name, void *context)
{
    struct collection *all = context;
    struct filter_metrics *filters = reallocarray(all->filters, all->count + 1, sizeof *filters);
    if (!filters)
        return -ENOMEM;
    all->filters = filters;
    struct filter_metrics *filter = &filters[all->count];
    *filter = (struct filter_metrics){.state = "error"};
    snprintf(filter->name, sizeof filter->name, "%s", name);
    struct shmbloom_info info;
    int field_count = info_fields(name, SHMBLOOM_LIST_METRICS, &filter->fields, &info);
    all->count += field_count != -ENOENT;
    if (field_count < 0)
        return 0;
    all->headings = filter->fields;
    all->field_count = field_count;
    filter->state = info.state;
    memcpy(filter->answers, info.answers, sizeof filter->answers);
    if (info.replicated)
        filter->fleet = status_fetch(filter->name);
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
        for (enum shmbloom_answer answer = 0; answer <= SHMBLOOM_UNKNOWN && filter->fields;
             answer++)
            printf("shmbloom_checks_total{filter=\"%s\",answer=\"%s\"} %zu\n", filter->name,
                   shmbloom_answer_name(answer), (size_t)filter->answers[answer]);
}

static void print_sample(const char *name, const struct filter_metrics *filter, double value)
{
    printf("shmbloom_%s{filter=\"%s\"} %.15g\n", name, filter->name, value);
}

static void print_fields(const struct collection *all)
{
    const struct filter_metrics *end = all->filters + all->count;
    for (int i = 1; i < all->field_count; i++) {
        print_heading(all->headings[i].name, all->headings[i].help);
        for (const struct filter_metrics *filter = all->filters; filter < end; filter++)
            if (filter->fields && filter->fields[i].type != SHMBLOOM_FIELD_NULL)
                print_sample(filter->fields[i].name, filter, filter->fields[i].value.real);
    }
}

static void print_fleets(const struct filter_metrics *filters, const struct filter_metrics *end)
{
    static const char *const headings[][2] = {
        {"fleet_members", "Hosts that hold a lease on the filter."},
        {"fleet_failing", "1 while this host cannot replicate; doctor says why."},
        {"fleet_lag_seconds", "This host has every add that is older than this."},
    };
    for (size_t i = 0; i < sizeof headings / sizeof headings[0]; i++) {
        print_heading(headings[i][0], headings[i][1]);
        for (const struct filter_metrics *filter = filters; filter < end; filter++) {
            const struct fleet_status *fleet = &filter->fleet;
            double values[] = {(double)fleet->hosts, *fleet->problem != 0,
                               (double)fleet->lag_ms / 1000};
            if (fleet->is_known && values[i] >= 0) /* a lag that is not known is negative */
                print_sample(headings[i][0], filter, values[i]);
        }
    }
}

int command_metrics(const struct options *options)
{
    (void)options;
    struct collection all = {0};
    int error = shmbloom_list(collect, &all);
    if (error) {
        complain("cannot list /dev/shm: %s.", shmbloom_strerror(error));
    } else if (all.count) {
        print_labelled(all.filters, all.filters + all.count);
        print_fields(&all);
        print_fleets(all.filters, all.filters + all.count);
    }
    for (size_t i = 0; i < all.count; i++)
        shmbloom_fields_free(all.filters[i].fields);
    free(all.filters);
    return error ? EXIT_ERROR : EXIT_OK;
}
