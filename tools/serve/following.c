/* The service of a section that follows a table. The sections of one database share a job, the
 * follower, which is started again whenever it ends or one of them comes, goes or changes. The
 * table has every key, so nothing is kept in the state folder. */
#include "common/job.h"
#include "follow/followed.h"
#include "follow/follower.h"
#include "ops/explain.h"
#include "serve/service.h"

#include <errno.h>
#include <stdlib.h>

struct following {
    const struct options *options;
    struct job follower; /* only the first service of each database uses its own */
    struct following *next;
};

static struct following *services;

static struct following *first_of_database(const struct options *options)
{
    struct following *service = services;
    while (service && !follower_can_share(service->options, options))
        service = service->next;
    return service;
}

static void stop_follower(const struct options *options)
{
    struct following *first = first_of_database(options);
    job_stop(&first->follower);
    first->follower = (struct job){0};
}

static int follow(const void *context)
{
    const struct following *first = context;
    size_t room = 1;
    for (const struct following *service = first->next; service; service = service->next)
        room++;
    const struct options **filters = (const struct options **)calloc(room, sizeof *filters);
    if (!filters)
        return EXIT_ERROR;
    struct follower_request request = {filters};
    for (const struct following *service = first; service; service = service->next)
        if (follower_can_share(first->options, service->options))
            filters[request.count++] = service->options;
    int status = follower_run(&request);
    free((void *)filters);
    return status;
}

static bool is_wanted(const struct section *section)
{
    return database_is_followed(&section->options.database);
}

/* An earlier serve may have looked after it under another section, and would now be missed. */
static void disown(const char *name)
{
    struct shmbloom *filter;
    struct shmbloom_replica *segment = NULL;
    if (shmbloom_open(&filter, name, 0) == 0 && shmbloom_replica_open(&segment, filter) == 0 &&
        shmbloom_replica_claim(segment, UINT64_MAX) == 0)
        shmbloom_replica_disown(segment);
    shmbloom_replica_close(segment);
    shmbloom_close(filter);
}

/* The filter is made here, so that it exists once serve is ready. If that fails, the follower tries
 * again and says why. */
static void *start(struct section *section)
{
    struct following **end = &services;
    while (*end)
        end = &(*end)->next;
    if (!(*end = calloc(1, sizeof **end)))
        return NULL;
    (*end)->options = &section->options;
    stop_follower(&section->options);
    followed_make(&section->options);
    disown(section->name);
    return *end;
}

static bool is_serving(const void *service)
{
    (void)service;
    return true;
}

static void step(void *service)
{
    struct following *following = service;
    struct job *job = &following->follower;
    if (job_poll(job) != JOB_NO_NEWS) {
        complain("%s: the follower of its database has ended.", following->options->name);
        job->failures = 0;
        job_back_off(job, following->options->name);
    }
    if (job_may_start(job) && following == first_of_database(following->options))
        job_start(job, follow, following);
}

static void reloaded(void *service, struct section *section)
{
    struct following *following = service;
    following->options = &section->options;
}

static bool unfollow(const char *name)
{
    struct shmbloom *filter;
    int error = shmbloom_open(&filter, name, 0);
    if (!error)
        error = shmbloom_unfollow(filter);
    shmbloom_close(filter);
    return !error || error == -ENOENT || explain(name, error);
}

static bool stop(void *service, bool for_good)
{
    struct following *following = service;
    stop_follower(following->options);
    bool ok = !for_good || unfollow(following->options->name);
    struct following **link = &services;
    while (*link != following)
        link = &(*link)->next;
    *link = following->next;
    free(following);
    return ok;
}

const struct service_type following_service = {is_wanted, start, is_serving, step, reloaded, stop};
