#include "support.h"

#include <err.h>
#include <sched.h>
#include <shmbloom.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define HUGE_PAGE_BYTES ((size_t)2 << 20)

static cpu_set_t allowed;

static void *present(void *memory)
{
    if (!memory || memory == MAP_FAILED)
        errx(EXIT_FAILURE, "out of memory");
    return memory;
}

void *support_zeroed(size_t bytes)
{
    return present(calloc(1, bytes));
}

void *support_resized(void *memory, size_t bytes)
{
    return present(realloc(memory, bytes));
}

void *support_huge(size_t bytes)
{
    bytes = (bytes / HUGE_PAGE_BYTES + 1) * HUGE_PAGE_BYTES;
    void *memory = present(aligned_alloc(HUGE_PAGE_BYTES, bytes));
    madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

void *support_shared(size_t bytes)
{
    return present(mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
}

int support_must(int result, const char *doing)
{
    if (result < 0)
        errx(EXIT_FAILURE, "%s: %s", doing, shmbloom_strerror(result));
    return result;
}

__attribute__((constructor)) static void note_processors(void)
{
    if (sched_getaffinity(0, sizeof allowed, &allowed))
        err(EXIT_FAILURE, "sched_getaffinity");
}

static void keep_to(const cpu_set_t *processors)
{
    if (sched_setaffinity(0, sizeof *processors, processors))
        err(EXIT_FAILURE, "sched_setaffinity");
}

void support_pin(uint64_t index)
{
    uint64_t to_pass = index % (uint64_t)CPU_COUNT(&allowed);
    size_t processor = 0;
    while (!CPU_ISSET(processor, &allowed) || to_pass--)
        processor++;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(processor, &one);
    keep_to(&one);
}

void support_unpin(void)
{
    keep_to(&allowed);
}

pid_t support_fork(void)
{
    pid_t child = fork();
    if (child < 0)
        err(EXIT_FAILURE, "fork");
    if (child == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return child;
}

void support_reap(pid_t child)
{
    int status;
    if (waitpid(child, &status, 0) != child || status)
        errx(EXIT_FAILURE, "a worker failed");
}
