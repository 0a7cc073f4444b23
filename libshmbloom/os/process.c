#include "os/process.h"

#include "os/clock.h"

#include <pthread.h>
#include <string.h>
#include <urcu/urcu-bp.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local unsigned depth;
static uint64_t generation = 1;
static struct wiped *all_wiped;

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

void process_wipe_on_fork(struct wiped *wiped, void *memory, size_t bytes)
{
    process_lock();
    *wiped = (struct wiped){memory, bytes, all_wiped, &all_wiped};
    if (all_wiped)
        all_wiped->link = &wiped->next;
    all_wiped = wiped;
    process_unlock();
}

void process_stop_wiping(struct wiped *wiped)
{
    process_lock();
    *wiped->link = wiped->next;
    if (wiped->next)
        wiped->next->link = wiped->link;
    process_unlock();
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
    clock_calibrate();
    for (const struct wiped *wiped = all_wiped; wiped; wiped = wiped->next)
        memset(wiped->memory, 0, wiped->bytes);
    process_unlock();
}

__attribute__((constructor)) static void set_up_process(void)
{
    clock_calibrate();
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}
