/* A filter's name needs no escaping in a label. */
#include "serve/metrics.h"

#include "common/message.h"
#include "fleet/status.h"
#include "ops/fetch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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
    int field_count = fetch_fields(name, SHMBLOOM_LIST_METRICS, &filter->fields, &info);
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

static void print_heading(FILE *out, const char *name, const char *help)
{
    fprintf(out, "# HELP shmbloom_%s %s\n# TYPE shmbloom_%s %s\n", name, help, name,
            strstr(name, "_total") ? "counter" : "gauge");
}

static void print_answers(FILE *out, const char *name, const struct filter_metrics *filter,
                          const uint64_t answers[3])
{
    for (enum shmbloom_answer answer = 0; answer <= SHMBLOOM_UNKNOWN; answer++)
        fprintf(out, "shmbloom_%s{filter=\"%s\",answer=\"%s\"} %zu\n", name, filter->name,
                shmbloom_answer_name(answer), (size_t)answers[answer]);
}

static void print_labelled(FILE *out, const struct filter_metrics *filters,
                           const struct filter_metrics *end)
{
    static const char *const states[] = {"ready", "unloaded", "disabled", "stale", "error"};
    print_heading(out, "state", "1 for the filter's state. In any but ready, it answers unknown.");
    for (const struct filter_metrics *filter = filters; filter < end; filter++)
        for (size_t i = 0; i < sizeof states / sizeof states[0]; i++)
            fprintf(out, "shmbloom_state{filter=\"%s\",state=\"%s\"} %d\n", filter->name, states[i],
                    strcmp(filter->state, states[i]) == 0);
    print_heading(out, "checks_total", "Answers given through handles that may write.");
    for (const struct filter_metrics *filter = filters; filter < end; filter++)
        if (filter->fields)
            print_answers(out, "checks_total", filter, filter->answers);
}

static bool read_nginx_counts(const char *name, uint64_t answers[3])
{
    char path[sizeof SHMBLOOM_NGINX_COUNTS_PREFIX + SHMBLOOM_MAX_NAME];
    snprintf(path, sizeof path, SHMBLOOM_NGINX_COUNTS_PREFIX "%s", name);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return false;
    bool is_whole = pread(fd, answers, 3 * sizeof *answers, 0) == 3 * sizeof *answers;
    close(fd);
    return is_whole;
}

static void print_nginx(FILE *out, const struct filter_metrics *filters,
                        const struct filter_metrics *end)
{
    print_heading(out, "nginx_requests_total", "Requests by the answer that nginx's module got.");
    for (const struct filter_metrics *filter = filters; filter < end; filter++) {
        uint64_t answers[3];
        if (read_nginx_counts(filter->name, answers))
            print_answers(out, "nginx_requests_total", filter, answers);
    }
}

static void print_sample(FILE *out, const char *name, const struct filter_metrics *filter,
                         double value)
{
    fprintf(out, "shmbloom_%s{filter=\"%s\"} %.15g\n", name, filter->name, value);
}

static void print_fields(FILE *out, const struct collection *all)
{
    const struct filter_metrics *end = all->filters + all->count;
    for (int i = 1; i < all->field_count; i++) {
        print_heading(out, all->headings[i].name, all->headings[i].help);
        for (const struct filter_metrics *filter = all->filters; filter < end; filter++)
            if (filter->fields && filter->fields[i].type != SHMBLOOM_FIELD_NULL)
                print_sample(out, filter->fields[i].name, filter, filter->fields[i].value.real);
    }
}

static void print_fleets(FILE *out, const struct filter_metrics *filters,
                         const struct filter_metrics *end)
{
    static const char *const headings[][2] = {
        {"fleet_members", "Hosts that hold a lease on the filter."},
        {"fleet_failing", "1 while this host cannot replicate; doctor says why."},
        {"fleet_lag_seconds", "This host has every add that is older than this."},
    };
    for (size_t i = 0; i < sizeof headings / sizeof headings[0]; i++) {
        print_heading(out, headings[i][0], headings[i][1]);
        for (const struct filter_metrics *filter = filters; filter < end; filter++) {
            const struct fleet_status *fleet = &filter->fleet;
            double values[] = {(double)fleet->hosts, *fleet->problem != 0,
                               (double)fleet->lag_ms / 1000};
            if (fleet->is_known && values[i] >= 0) /* a lag that is not known is negative */
                print_sample(out, headings[i][0], filter, values[i]);
        }
    }
}

bool metrics_print(FILE *out)
{
    struct collection all = {0};
    int error = shmbloom_list(collect, &all);
    if (error) {
        complain("cannot list /dev/shm: %s.", shmbloom_strerror(error));
    } else if (all.count) {
        print_labelled(out, all.filters, all.filters + all.count);
        print_nginx(out, all.filters, all.filters + all.count);
        print_fields(out, &all);
        print_fleets(out, all.filters, all.filters + all.count);
    }
    for (size_t i = 0; i < all.count; i++)
        shmbloom_fields_free(all.filters[i].fields);
    free(all.filters);
    return !error;
}
