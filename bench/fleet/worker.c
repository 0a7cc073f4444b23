/* A worker on one host, given a filter's name. It reads commands, and answers each with a number.
 *
 *     add FIRST COUNT    the median ns that each key took to reach every host
 *     load FIRST COUNT   the ns until every host had all the keys, which are added in batches
 *     check FIRST COUNT  the ns that they took
 */
#include "../driver/support.h"

#include <errno.h>
#include <inttypes.h>
#include <shmbloom.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BATCH_KEYS 10000
#define BATCHES_PER_WAIT 20 /* for asynchronous adds, well within the journal */
#define LIMIT_MS 30000
#define MOST_SINGLE_ADDS 1000

static int compare(const void *one, const void *other)
{
    return (*(const uint64_t *)one > *(const uint64_t *)other) -
           (*(const uint64_t *)one < *(const uint64_t *)other);
}

static uint64_t add(struct shmbloom *filter, int64_t first, int64_t count)
{
    uint64_t took_ns[MOST_SINGLE_ADDS];
    support_must(count > 0 && count <= MOST_SINGLE_ADDS ? 0 : -EINVAL, "counting");
    for (int64_t i = 0; i < count; i++) {
        /* Back to back, adds would find the replicators awake. */
        nanosleep(&(struct timespec){.tv_nsec = 500000 + i * 377000 % 1000000}, NULL);
        uint64_t began_ns = support_now_ns();
        support_must(shmbloom_add_int(filter, first + i), "adding");
        took_ns[i] = support_now_ns() - began_ns;
    }
    qsort(took_ns, (size_t)count, sizeof *took_ns, compare);
    return took_ns[count / 2];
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
        return add(filter, first, count);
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
    while (fgets(line, sizeof line, stdin)) {
        printf("%" PRIu64 "\n", obey(filter, line));
        fflush(stdout);
    }
    shmbloom_close(filter);
    return 0;
}
