/* tests/meson.build wraps each symbol that has a CALL() line here, and the test `wrapped` sees that
 * the library calls no other that can fail. All take and return only integers and pointers, which
 * our ABIs pass alike, so one signature does for all. */
#include "calls.h"

#include "../wrap.h"
#include "support.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>

#define MOST_BLOCKS 64

static bool armed;
static unsigned left_to_pass;
static enum calls_manner armed_manner;
static const char *first_failed;

static bool counting;
static long blocks[MOST_BLOCKS];
static struct calls_held held;

void calls_arm(unsigned passing, enum calls_manner manner)
{
    armed = true;
    left_to_pass = passing;
    armed_manner = manner;
    first_failed = NULL;
}

const char *calls_disarm(void)
{
    armed = false;
    return first_failed;
}

struct calls_held calls_held(void)
{
    counting = true;
    held.descriptors = 0;
    DIR *listing = opendir("/proc/self/fd");
    require(listing);
    while (readdir(listing))
        held.descriptors++;
    closedir(listing);
    return held;
}

enum nature {
    SYSTEM,      /* returns -1 */
    SLOW,        /* the same, and a signal can interrupt it */
    MAPPING,     /* MAP_FAILED */
    POINTER,     /* NULL */
    ALLOCATING,  /* NULL, or a block to free */
    LOOKING_UP,  /* the errno itself */
    RELEASING,   /* -1, though Linux has let go all the same */
    NEVER_FAILS, /* only counted */
};

static bool must_fail(const char *symbol, enum nature nature)
{
    if (!armed || nature == NEVER_FAILS || (armed_manner == CALLS_INTERRUPT && nature != SLOW))
        return false;
    if (first_failed)
        return armed_manner == CALLS_FAIL_FROM_THEN_ON;
    if (left_to_pass-- == 0)
        first_failed = symbol;
    return first_failed;
}

static void replace_block(long before, long after)
{
    for (long *block = blocks; before != after && block < blocks + MOST_BLOCKS; block++)
        if (*block == before) {
            *block = after;
            held.blocks += after ? 1 : -1;
            return;
        }
    require(!after);
}

static int64_t in_pages(long bytes)
{
    long page = sysconf(_SC_PAGESIZE);
    return (bytes + page - 1) / page * page;
}

static void count(const char *symbol, enum nature nature, const long *arguments, long result)
{
    if (nature == ALLOCATING)
        replace_block(0, result);
    else if (strcmp(symbol, "free") == 0)
        replace_block(arguments[0], 0);
    else if (strcmp(symbol, "munmap") == 0 && (int)result == 0)
        held.mapped_bytes -= in_pages(arguments[1]);
    else if (strcmp(symbol, "mremap") == 0 && result != -1)
        held.mapped_bytes += in_pages(arguments[2]) - in_pages(arguments[1]);
    else if (nature == MAPPING && result != -1 && !(arguments[3] & MAP_FIXED))
        held.mapped_bytes += in_pages(arguments[1]);
}

typedef long call_fn(long a, long b, long c, long d, long e, long f);

static long intercept(const char *symbol, enum nature nature, call_fn *real, const long *arguments)
{
    bool fails = must_fail(symbol, nature);
    if (fails && strcmp(symbol, "fcntl64") == 0 && (int)arguments[1] == F_SETLK) {
        const struct flock *range;
        memcpy(&range, &arguments[2], sizeof arguments[2]);
        nature = range->l_type == F_UNLCK ? RELEASING : nature;
    }
    long result = 0;
    if (!fails || nature == RELEASING) {
        result = real(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                      arguments[5]);
        if (counting)
            count(symbol, nature, arguments, result);
    }
    if (!fails)
        return result;
    errno = armed_manner == CALLS_INTERRUPT ? EINTR : ENOMEM;
    return nature == POINTER || nature == ALLOCATING ? 0 : nature == LOOKING_UP ? errno : -1;
}

/* musl has no names that end in 64, so there those calls never fail. */
#ifdef __GLIBC__
#define MAY_BE_MISSING
#else
#define MAY_BE_MISSING __attribute__((weak))
#endif

#define CALL(symbol, nature)                                                          \
    call_fn wrapped_##symbol IN_PLACE_OF(symbol);                                     \
    call_fn real_##symbol THE_REAL(symbol) MAY_BE_MISSING;                            \
    long wrapped_##symbol(long a, long b, long c, long d, long e, long f)             \
    {                                                                                 \
        return intercept(#symbol, nature, real_##symbol, (long[]){a, b, c, d, e, f}); \
    }

CALL(aligned_alloc, ALLOCATING)
CALL(calloc, ALLOCATING)
CALL(close, RELEASING)
CALL(faccessat, SYSTEM)
CALL(fallocate64, SLOW)
CALL(fchmod, SYSTEM)
CALL(fchown, SYSTEM)
CALL(fcntl64, SYSTEM)
CALL(fgetxattr, SYSTEM)
CALL(free, NEVER_FAILS)
CALL(fsetxattr, SYSTEM)
CALL(fstat64, SYSTEM)
CALL(fstatvfs64, SYSTEM)
CALL(fsync, SYSTEM)
CALL(ftruncate64, SYSTEM)
CALL(getgrnam_r, LOOKING_UP)
CALL(getpwnam_r, LOOKING_UP)
CALL(getrandom, SLOW)
CALL(getrlimit64, SYSTEM)
CALL(linkat, SYSTEM)
CALL(lseek64, SYSTEM)
CALL(lstat64, SYSTEM)
CALL(madvise, SYSTEM)
CALL(malloc, ALLOCATING)
CALL(mmap64, MAPPING)
CALL(mremap, MAPPING)
CALL(munmap, RELEASING)
CALL(open64, SYSTEM)
CALL(openat64, SYSTEM)
CALL(pread64, SYSTEM)
CALL(pwrite64, SYSTEM)
CALL(pwritev64, SYSTEM)
CALL(read, SLOW)
CALL(realpath, POINTER)
CALL(renameat, SYSTEM)
CALL(scandir64, SYSTEM)
CALL(sched_getcpu, SYSTEM)
CALL(stat64, SYSTEM)
CALL(statvfs64, SYSTEM)
CALL(unlink, SYSTEM)
CALL(unlinkat, SYSTEM)
CALL(write, SLOW)
