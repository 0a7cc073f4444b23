/* The one mutex of a process. It covers the table of descriptors, reference counts and changes of
 * view; never a check, an add, or a wait for another process. */
#ifndef SHMBLOOM_PROCESS_H
#define SHMBLOOM_PROCESS_H

#include <stddef.h>
#include <stdint.h>

/* The mutex is recursive, so a caller need not know whether its callee takes it too. */
void process_lock(void);
void process_unlock(void);

/* Memory that a child of fork() finds zeroed. */
struct wiped {
    void *memory;
    size_t bytes;
    struct wiped *next;
    struct wiped **link;
};

void process_wipe_on_fork(struct wiped *wiped, void *memory, size_t bytes);
void process_stop_wiping(struct wiped *wiped);

/* Differs between a process and every descendant that fork() has made of it. Never 0. */
uint64_t process_generation(void);

#endif
