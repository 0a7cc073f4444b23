/* Time namespaces. Each has its own offset to the monotonic clock, which is taken off again so that
 * all processes that share a segment agree on the time. */
#include "os/clock.h"

#include "os/kernel.h"

#include <stdlib.h>
#include <sys/stat.h>

/* The kernel gives the host's own time namespace this fixed inode. */
#define HOST_NAMESPACE 0xeffffffaU

_Atomic int64_t clock_offset_ns;

static bool read_offset(int64_t *offset_ns)
{
    struct stat own;
    struct stat of_children;
    if (stat("/proc/self/ns/time", &own) != 0)
        return false;
    *offset_ns = 0;
    if (own.st_ino == HOST_NAMESPACE)
        return true;
    /* The file describes the namespace of this process's children, which is usually its own. */
    struct kernel_text offsets;
    if (stat("/proc/self/ns/time_for_children", &of_children) != 0 ||
        of_children.st_ino != own.st_ino || !kernel_read(&offsets, "/proc/self", "timens_offsets"))
        return false;
    const char *monotonic = kernel_field(&offsets, "monotonic");
    if (!monotonic)
        return false;
    char *nanoseconds;
    *offset_ns = strtoll(monotonic, &nanoseconds, 10) * 1000000000;
    *offset_ns += strtoll(nanoseconds, NULL, 10);
    return true;
}

/* The wall clock has no namespaces, so entering one changes the distance between the two clocks. */
void clock_calibrate(void)
{
    static _Atomic int64_t known_distance_ms;
    int64_t distance_ms =
        clock_read_ms(CLOCK_REALTIME_COARSE) - clock_read_ms(CLOCK_MONOTONIC_COARSE);
    int64_t offset_ns;
    if (llabs(distance_ms - atomic_load(&known_distance_ms)) > 1 && read_offset(&offset_ns)) {
        atomic_store(&clock_offset_ns, offset_ns);
        atomic_store(&known_distance_ms, distance_ms);
    }
}
