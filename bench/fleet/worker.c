/* A worker on one host, given a filter's name. It reads commands, and answers each with a number.
 *
 *     add KEY 1          the time, in ns, at which it began
 *     watch KEY 1        the time at which it first found the key
 *     load FIRST COUNT   the ns until every host had all the keys
 *     check FIRST COUNT  the ns that they took
 */
#include "../driver/support.h"

#include <errno.h>
#include <inttypes.h>
#include <shmbloom.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#define BATCH_KEYS 1000
#define BATCHES_PER_WAIT 200 /* well within the journal */
#define LIMIT_MS 30000
#define WATCH_POLL_NS 50000

static uint64_t add(struct shmbloom *filter, int64_t key)
{
    uint64_t began_ns = support_now_ns();
    support_must(shmbloom_add_int(filter, key), "adding");
    return began_ns;
}

/* It sleeps between looks, since spinning would take a core from Redis and the replicators. */
static uint64_t watch(struct shmbloom *filter, int64_t key)
{
    uint64_t limit_ns = support_now_ns() + LIMIT_MS * UINT64_C(1000000);
    while (shmbloom_check_int(filter, key) != SHMBLOOM_MAYBE) {
        support_must(support_now_ns() < limit_ns ? 0 : -ETIMEDOUT, "watching");
        nanosleep(&(struct timespec){.tv_nsec = WATCH_POLL_NS}, NULL);
    }
    return support_now_ns();
}

static uint64_t load(struct shmbloom *filter, int64_t first, int64_t count)
{
    uint64_t began_ns = support_now_ns();
    for (int64_t batch = 1; batch * BATCH_KEYS <= count; batch++) {
        int64_t keys[BATCH_KEYS];
        for (size_t i = 0; i < BATCH_KEYS; i++)
            keys[i] = first++;
        support_must(shmbloom_add_many_int(filter, keys, BATCH_KEYS, NULL), "adding");
        if (batch % BATCHES_PER_WAIT == 0)
            support_must(shmbloom_wait(filter, LIMIT_MS), "waiting");
    }
    support_must(shmbloom_wait(filter, LIMIT_MS), "waiting");
    return support_now_ns() - began_ns;
}

static uint64_t check(struct shmbloom *filter, int64_t first, int64_t count)
{
    bool unknown = false;
    uint64_t began_ns = support_now_ns();
    for (int64_t key = first; key < first + count; key++)
        unknown |= shmbloom_check_int(filter, key) == SHMBLOOM_UNKNOWN;
    uint64_t took_ns = support_now_ns() - began_ns;
    support_must(unknown ? SHMBLOOM_E_STALE : 0, "checking");
    return took_ns;
}

static uint64_t obey(struct shmbloom *filter, char *line)
{
    char *rest = line + strcspn(line, "\t");
    int64_t first = strtoll(rest, &rest, 10);
    int64_t count = strtoll(rest, NULL, 10);
    switch (*line) {
    case 'a':
        return add(filter, first);
    case 'w':
        return watch(filter, first);
    case 'l':
        return load(filter, first, count);
    default:
        return check(filter, first, count);
    }
}

int main(int argc, char **argv)
{
    char line[256];
    struct shmbloom *filter = NULL;
    support_must(argc == 2 ? shmbloom_open(&filter, argv[1], 0) : -EINVAL, "opening");
    prctl(PR_SET_TIMERSLACK, 1000);
    while (fgets(line, sizeof line, stdin)) {
        printf("%" PRIu64 "\n", obey(filter, line));
        fflush(stdout);
    }
    shmbloom_close(filter);
    return 0;
}
