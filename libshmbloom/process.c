#include "process.h"

#include <pthread.h>
#include <urcu/urcu-bp.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local unsigned depth;
static uint64_t generation = 1;

/* PTHREAD_MUTEX_RECURSIVE would not do: a child of fork() has a new thread id and cannot unlock. */
void process_lock(void)
{
    if (depth++ == 0)
        pthread_mutex_lock(&mutex);
}

void process_unlock(void)
{
    if (--depth == 0)
        pthread_mutex_unlock(&mutex);
}

uint64_t process_generation(void)
{
    return generation;
}

/* A child has only the forking thread, so no other may hold a lock or count as an RCU reader. */
static void before_fork(void)
{
    process_lock();
    urcu_bp_before_fork();
}

static void after_fork_in_parent(void)
{
    urcu_bp_after_fork_parent();
    process_unlock();
}

static void after_fork_in_child(void)
{
    urcu_bp_after_fork_child();
    generation++;
    process_unlock();
}

__attribute__((constructor)) static void register_fork_handlers(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
