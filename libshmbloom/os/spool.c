#include "os/spool.h"

#include "os/cgroup.h"
#include "os/kernel.h"

#include <stdlib.h>
#include <sys/mman.h>

#define FIRST_ROOM ((size_t)1 << 18)
#define HASHES_BETWEEN_LOOKS ((size_t)1 << 21)
#define HOST_HEADROOM_BYTES (UINT64_C(64) << 20)

static uint64_t bytes_of(const char *kibibytes)
{
    return kibibytes ? strtoull(kibibytes, NULL, 10) << 10 : 0;
}

/* The kernel grants a mapping that it has no memory for, and later kills a process to find some. */
static bool has_memory_for(uint64_t bytes)
{
    struct space space = {UINT64_MAX, UINT64_MAX};
    struct kernel_text host;
    cgroup_limit(&space);
    const char *available =
        kernel_read(&host, "/proc", "meminfo") ? kernel_field(&host, "MemAvailable:") : NULL;
    return space.free_bytes >= bytes &&
           (!available || bytes_of(available) + bytes_of(kernel_field(&host, "SwapFree:")) >=
                              bytes + HOST_HEADROOM_BYTES);
}

/* mremap() grows without copying, and huge pages spare a page fault for every 512 keys. */
uint64_t *spool_extend(struct spool *spool, size_t count)
{
    bool must_look = spool->count % HASHES_BETWEEN_LOOKS + count >= HASHES_BETWEEN_LOOKS;
    if (must_look && !has_memory_for((count + HASHES_BETWEEN_LOOKS) * sizeof *spool->hashes))
        return NULL;
    while (count > spool->room - spool->count) {
        size_t room = spool->room ? 2 * spool->room : FIRST_ROOM;
        size_t bytes = room * sizeof *spool->hashes;
        void *hashes = spool->hashes ? mremap(spool->hashes, bytes / 2, bytes, MREMAP_MAYMOVE)
                                     : mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                                            MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (hashes == MAP_FAILED)
            return NULL;
        madvise(hashes, bytes, MADV_HUGEPAGE);
        spool->hashes = hashes;
        spool->room = room;
    }
    spool->count += count;
    return spool->hashes + spool->count - count;
}

void spool_free(struct spool *spool)
{
    if (spool->hashes)
        munmap(spool->hashes, spool->room * sizeof *spool->hashes);
    *spool = (struct spool){0};
}
