#include "crowd.h"

#include "support.h"

#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

struct worker {
    const struct crowd *crowd;
    const struct key_list *list;
    pthread_barrier_t *barrier;
    size_t index;
    pthread_t thread;
    uint64_t began_ns, ended_ns;
};

struct shared {
    pthread_barrier_t barrier;
    struct worker workers[];
};

static void run_with_adds(const struct crowd *crowd, const struct shmbloom_key *keys, size_t count)
{
    pass_function *const *passes = crowd->who->calls->passes;
    for (size_t done = 0; done < count; done += 100) {
        passes[PASS_ADD](crowd->who->self, keys + done, 1);
        passes[crowd->pass](crowd->who->self, keys + done + 1, MIN(100, count - done) - 1);
    }
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    const struct crowd *crowd = worker->crowd;
    const struct key_list *list = worker->list;
    size_t first = list->count * worker->index / crowd->workers;
    size_t count = list->count * (worker->index + 1) / crowd->workers - first;

    support_pin(worker->index);
    /* A child does not inherit the page tables of shared memory. */
    entrant_run(crowd->who, PASS_CHECK, list->keys, MIN(crowd->warming, list->count));
    pthread_barrier_wait(worker->barrier);
    worker->began_ns = support_now_ns();
    if (crowd->some_adds)
        run_with_adds(crowd, list->keys + first, count);
    else
        entrant_run(crowd->who, crowd->pass, list->keys + first, count);
    worker->ended_ns = support_now_ns();
    /* Ending a process takes time from those that share its processor. */
    pthread_barrier_wait(worker->barrier);
    return NULL;
}

static void run_threads(struct worker *workers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]))
            errx(EXIT_FAILURE, "cannot start a thread");
    for (size_t i = 0; i < count; i++)
        pthread_join(workers[i].thread, NULL);
}

/* Threads run in a child too: the library is slower for good in a process that has had one. */
static void run_children(const struct crowd *crowd, struct worker *workers)
{
    size_t children = crowd->threads ? 1 : crowd->workers;
    for (size_t i = 0; i < children; i++) {
        if (support_fork())
            continue;
        if (crowd->threads)
            run_threads(workers, crowd->workers);
        else
            work(&workers[i]);
        _exit(EXIT_SUCCESS);
    }
    while (children--)
        support_reap();
}

uint64_t crowd_run(const struct crowd *crowd, const struct key_list *list)
{
    size_t bytes = sizeof(struct shared) + crowd->workers * sizeof(struct worker);
    struct shared *shared = support_shared(bytes);
    pthread_barrierattr_t between_processes;
    pthread_barrierattr_init(&between_processes);
    pthread_barrierattr_setpshared(&between_processes, PTHREAD_PROCESS_SHARED);
    if (pthread_barrier_init(&shared->barrier, &between_processes, (unsigned)crowd->workers))
        errx(EXIT_FAILURE, "cannot have %zu workers", crowd->workers);
    for (size_t i = 0; i < crowd->workers; i++)
        shared->workers[i] = (struct worker){crowd, list, &shared->barrier, i};

    run_children(crowd, shared->workers);

    uint64_t began_ns = UINT64_MAX, ended_ns = 0;
    for (size_t i = 0; i < crowd->workers; i++) {
        began_ns = MIN(began_ns, shared->workers[i].began_ns);
        ended_ns = MAX(ended_ns, shared->workers[i].ended_ns);
    }
    munmap(shared, bytes);
    return ended_ns - began_ns;
}
