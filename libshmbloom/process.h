/* The one mutex of a process. It covers the table of descriptors, reference counts and changes of
 * view; never a check, an add, or a wait for another process. */
#ifndef SHMBLOOM_PROCESS_H
#define SHMBLOOM_PROCESS_H

#include <stdint.h>

/* The mutex is recursive, so a caller need not know whether its callee takes it too. */
void process_lock(void);
void process_unlock(void);

/* Differs between a process and every descendant that fork() has made of it. Never 0. */
uint64_t process_generation(void);

#endif
