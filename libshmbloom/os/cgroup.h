/* A page of /dev/shm is charged to the memory cgroup of the process that allocates it. Past that
 * cgroup's limit the kernel does not refuse the allocation: it kills a process. */
#ifndef SHMBLOOM_CGROUP_H
#define SHMBLOOM_CGROUP_H

#include "os/space.h"

/* Lower `space` to what the limits on this process's memory leave, if they leave less. */
void cgroup_limit(struct space *space);

#endif
