/* The tool's fault points. A test arms one by making a file of its name in $SHMBLOOM_FAULTS. The
 * first process to reach it renames that to stopped-PID, and stops. */
#include <shmbloom_fault.h>

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void fault_point(const char *point)
{
    const char *folder = getenv("SHMBLOOM_FAULTS");
    if (!folder)
        return;
    char armed[PATH_MAX];
    char reached[PATH_MAX];
    snprintf(armed, sizeof armed, "%s/%s", folder, point);
    snprintf(reached, sizeof reached, "%s/stopped-%d", folder, getpid());
    if (rename(armed, reached) == 0)
        raise(SIGSTOP);
}
