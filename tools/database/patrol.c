#include "database/patrol.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct patrol {
    bool (*check)(void *context, struct problem *problem);
    void *context;
    pthread_t thread;
    sem_t stop;
    struct problem problem; /* the thread's own until it sets `has_failed` */
    atomic_bool has_failed;
};

/* False if the patrol has been stopped. */
static bool rest(struct patrol *patrol)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += PATROL_EVERY_S;
    while (sem_clockwait(&patrol->stop, CLOCK_MONOTONIC, &until) != 0)
        if (errno != EINTR)
            return true;
    return false;
}

static void *run(void *context)
{
    struct patrol *patrol = context;
    while (!patrol->has_failed && rest(patrol))
        patrol->has_failed = !patrol->check(patrol->context, &patrol->problem);
    return NULL;
}

struct patrol *patrol_start(bool (*check)(void *context, struct problem *problem), void *context,
                            struct problem *problem)
{
    struct patrol *patrol = malloc(sizeof *patrol);
    int error = ENOMEM;
    if (patrol) {
        *patrol = (struct patrol){check, context};
        sem_init(&patrol->stop, 0, 0);
        error = pthread_create(&patrol->thread, NULL, run, patrol);
    }
    if (!error)
        return patrol;
    free(patrol);
    problem_set(problem, false, "cannot start a thread: %s.", strerror(error));
    return NULL;
}

bool patrol_is_content(struct patrol *patrol, struct problem *problem)
{
    if (!patrol->has_failed)
        return true;
    *problem = patrol->problem;
    return false;
}

void patrol_stop(struct patrol *patrol)
{
    if (!patrol)
        return;
    sem_post(&patrol->stop);
    pthread_join(patrol->thread, NULL);
    sem_destroy(&patrol->stop);
    free(patrol);
}
