/* The main job, end to end: pre-forked workers check and add while the tool rebuilds their filter
 * from a dump that lacks their adds, and one of them is killed. Every figure is counted here. */
#include "common/clock.h"
#include "common/human.h"
#include "common/message.h"
#include "common/stop.h"

#include <errno.h>
#include <shmbloom.h>
#include <spawn.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORKERS 4
#define REBUILDS 5
#define PAUSE_MS 600
#define SKU_BYTES 13
#define ROUND_CHECKS 1000 /* of each sort, between two adds */
#define MOST_ADDS 20000   /* by each worker */

/* SKUs are numbered: first the dump's, then each worker's own, and then those that never exist. */
#define DUMP_KEYS UINT64_C(1000000)
#define FIRST_STRANGER (DUMP_KEYS + WORKERS * MOST_ADDS)

struct tally {
    alignas(128) _Atomic uint64_t added;
    _Atomic uint64_t known_checks;
    _Atomic uint64_t false_negatives;
    _Atomic uint64_t stranger_checks;
    _Atomic uint64_t false_positives;
};

static struct {
    struct tally workers[WORKERS];
    _Atomic bool stop;
} * shared;

static const char *tool;
static char name[32];
static char dump[64];

/* One-to-one on 40 bits, so that different numbers give different SKUs. */
static const char *sku(uint64_t number, char text[SKU_BYTES])
{
    static const char symbols[] = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";
    uint64_t bits = number * UINT64_C(0x9e3779b97f) & ((UINT64_C(1) << 40) - 1);
    bits ^= bits >> 21;
    for (int i = 0; i < SKU_BYTES; i++) {
        text[i] = "SKU-xxxx-xxxx"[i];
        if (text[i] == 'x') {
            text[i] = symbols[bits & 31];
            bits >>= 5;
        }
    }
    return text;
}

static bool is_absent(struct shmbloom *filter, uint64_t number)
{
    char text[SKU_BYTES];
    return shmbloom_check(filter, sku(number, text), SKU_BYTES) == SHMBLOOM_ABSENT;
}

static uint64_t added_key(uint64_t worker, uint64_t index)
{
    return DUMP_KEYS + worker * MOST_ADDS + index;
}

static int work(struct shmbloom *filter, uint64_t worker)
{
    struct tally *tally = &shared->workers[worker];
    for (uint64_t round = 0, turn = worker << 34; !shared->stop; round++) {
        char text[SKU_BYTES];
        if (round < MOST_ADDS) {
            if (shmbloom_add(filter, sku(added_key(worker, round), text), SKU_BYTES) < 0)
                return EXIT_FAILURE;
            tally->added++;
        }
        uint64_t other = round % WORKERS;
        uint64_t added = shared->workers[other].added;
        uint64_t wrong = 0;
        uint64_t passed = 0;
        for (int i = 0; i < ROUND_CHECKS; i++, turn++) {
            bool recent = i < ROUND_CHECKS / 10 && (uint64_t)i < added;
            wrong += is_absent(filter, recent ? added_key(other, added - 1 - (uint64_t)i)
                                              : turn % DUMP_KEYS);
            passed += !is_absent(filter, FIRST_STRANGER + turn);
        }
        tally->false_negatives += wrong;
        tally->false_positives += passed;
        tally->known_checks += ROUND_CHECKS;
        tally->stranger_checks += ROUND_CHECKS;
    }
    return EXIT_SUCCESS;
}

/* The dump is a file in memory, which goes when this process does. */
static bool write_dump(void)
{
    int fd = memfd_create("skus", 0);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "w");
    char text[SKU_BYTES];
    for (uint64_t number = 0; file && number < DUMP_KEYS; number++)
        fprintf(file, "%.*s\n", SKU_BYTES, sku(number, text));
    snprintf(dump, sizeof dump, "/dev/fd/%d", fd);
    return (file && fflush(file) == 0) || complain("cannot write the keys: %s.", strerror(errno));
}

static bool succeeds(pid_t pid)
{
    int status = 1;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    return status == 0;
}

static bool run_tool(const char *command, const char *source)
{
    const char *arguments[] = {tool, command, name, source ? "--from" : NULL, source, NULL};
    printf("$ shmbloom %s %s%s\n", command, name, source ? " --from skus.txt" : "");
    fflush(stdout);
    pid_t pid;
    int error = posix_spawn(&pid, tool, NULL, NULL, (char **)arguments, environ);
    return error ? complain("cannot run %s: %s.", tool, strerror(error)) : succeeds(pid);
}

static bool run_pool(struct shmbloom *filter)
{
    pid_t pids[WORKERS];
    bool ok = true;
    printf("\nForking %d workers, which check and add while the filter is rebuilt.\n", WORKERS);
    for (uint64_t i = 0; i < WORKERS; i++) {
        if ((pids[i] = fork()) == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            _exit(work(filter, i));
        }
        ok &= pids[i] > 0;
    }
    for (int i = 0; ok && i < REBUILDS; i++) {
        usleep(PAUSE_MS * 1000);
        if (i == REBUILDS / 2) {
            printf("Killing worker 1 with SIGKILL.\n");
            kill(pids[0], SIGKILL);
        }
        ok = !stop_signal && run_tool("rebuild", dump);
    }
    shared->stop = true;
    for (int i = 0; i < WORKERS; i++)
        ok &= pids[i] > 0 && (succeeds(pids[i]) || i == 0);
    return ok;
}

static bool report(struct shmbloom *filter, int64_t took_ms)
{
    struct tally sum = {0};
    for (uint64_t worker = 0; worker < WORKERS; worker++) {
        const struct tally *tally = &shared->workers[worker];
        sum.added += tally->added;
        sum.known_checks += tally->known_checks;
        sum.false_negatives += tally->false_negatives;
        sum.stranger_checks += tally->stranger_checks;
        sum.false_positives += tally->false_positives;
        for (uint64_t i = 0; i < tally->added; i++)
            sum.false_negatives += is_absent(filter, added_key(worker, i));
    }
    uint64_t checks = sum.known_checks + sum.stranger_checks;
    printf("\nchecks per second    %s, one key a call, with making the keys\n",
           human_count(checks * 1000 / (uint64_t)took_ms).text);
    printf("false-positive rate  %s of %s; 1%% was asked\n",
           human_rate((double)sum.false_positives / (double)sum.stranger_checks).text,
           human_many(sum.stranger_checks, "missing key").text);
    printf("false negatives      %s in %s of real keys; no dump had the %s\n\n",
           human_count(sum.false_negatives).text,
           human_many(sum.known_checks + sum.added, "check").text,
           human_many(sum.added, "added key").text);
    return sum.false_negatives == 0;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return !complain("usage: tools/dev demo [php]");
    tool = argv[1];
    snprintf(name, sizeof name, "demo-%d", getpid());
    stop_catch_signals();
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    char text[SKU_BYTES];
    printf("A shop has %s SKUs, such as %.*s.\n", human_count(DUMP_KEYS).text, SKU_BYTES,
           sku(7, text));
    if (shared == MAP_FAILED || !write_dump() || !run_tool("rebuild", dump))
        return EXIT_FAILURE;

    struct shmbloom *filter;
    int64_t began_ms = monotonic_now_ms();
    bool ok = shmbloom_open(&filter, name, 0) == 0 && run_pool(filter) &&
              report(filter, monotonic_now_ms() - began_ms) && run_tool("info", NULL);
    shmbloom_close(filter);
    return run_tool("drop", NULL) && ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
