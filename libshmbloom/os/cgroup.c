#include "os/cgroup.h"

#include "os/kernel.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Of each limit, a sixteenth and at least this much are left for the processes' own needs. */
#define LEAST_HEADROOM_BYTES (UINT64_C(4) << 20)

/* Version 1 gives a number near 2^63 for no limit. */
#define NO_LIMIT_BYTES (UINT64_C(1) << 62)

static const struct version {
    const char *controller; /* as /proc/self/cgroup names it, before the cgroup's path */
    const char *mount;
    const char *limit;
    const char *usage;
    const char *cache[2]; /* in memory.stat: file pages, which the kernel would reclaim first */
} versions[] = {
    {":memory:",
     "/sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"total_active_file", "total_inactive_file"}},
    {"0::", "/sys/fs/cgroup", "memory.max", "memory.current", {"active_file", "inactive_file"}},
};

/* 0 if the file is missing or says "max". */
static uint64_t read_number(const char *folder, const char *name)
{
    struct kernel_text file;
    return kernel_read(&file, folder, name) ? strtoull(file.text, NULL, 10) : 0;
}

static uint64_t cached_bytes(const struct version *version, const char *folder)
{
    struct kernel_text statistics;
    uint64_t bytes = 0;
    if (!kernel_read(&statistics, folder, "memory.stat"))
        return 0;
    for (size_t i = 0; i < sizeof version->cache / sizeof version->cache[0]; i++) {
        const char *value = kernel_field(&statistics, version->cache[i]);
        bytes += value ? strtoull(value, NULL, 10) : 0;
    }
    return bytes;
}

static void apply_limit(struct space *space, const struct version *version, const char *folder)
{
    uint64_t limit = read_number(folder, version->limit);
    if (!limit || limit >= NO_LIMIT_BYTES)
        return;
    uint64_t headroom = limit / 16 > LEAST_HEADROOM_BYTES ? limit / 16 : LEAST_HEADROOM_BYTES;
    uint64_t taken = read_number(folder, version->usage) + headroom;
    uint64_t available = limit + cached_bytes(version, folder);
    uint64_t room = available > taken ? available - taken : 0;
    if (room < space->free_bytes)
        *space = (struct space){limit, room, .is_of_cgroup = true};
}

/* Each ancestor's limit counts too. In a container the cgroup's path may not exist, and the mount's
 * top folder is then the container's cgroup. */
static void apply_limits(struct space *space, const struct version *version, const char *path)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%.*s", version->mount, (int)strcspn(path, "\n"), path);
    for (char *slash = folder; slash;) {
        apply_limit(space, version, folder);
        if ((slash = strrchr(folder + strlen(version->mount), '/')))
            *slash = '\0';
    }
}

void cgroup_limit(struct space *space)
{
    struct kernel_text membership;
    if (!kernel_read(&membership, "/proc/self", "cgroup"))
        return;
    for (size_t i = 0; i < sizeof versions / sizeof versions[0]; i++) {
        const char *found = strstr(membership.text, versions[i].controller);
        if (found) {
            apply_limits(space, &versions[i], found + strlen(versions[i].controller));
            return;
        }
    }
}
