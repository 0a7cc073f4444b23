#include "os/futex.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

bool futex_sleep(const _Atomic uint32_t *word, uint32_t expected, int64_t timeout_us)
{
    struct timespec timeout = {timeout_us / 1000000, timeout_us % 1000000 * 1000};
    return syscall(SYS_futex, word, FUTEX_WAIT, expected, &timeout) == 0;
}

bool futex_wake(const _Atomic uint32_t *word)
{
    return syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX) > 0;
}
