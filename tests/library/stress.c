/* Free-running processes. */
#include "support.h"

#include <sched.h>
#include <stdatomic.h>

#define WORKERS 4
#define KEYS_APART INT64_C(1000000000)
#define RACED_KEYS 400000

static struct {
    _Atomic bool stop;
    _Atomic int64_t allowed; /* keys that each adder may have added by now */
    _Atomic int64_t added[WORKERS];
    _Atomic uint8_t heard_new[RACED_KEYS];
    _Atomic int64_t front; /* the raced key that most adders are at */
} * shared;

static int worker;

static int add_own_keys(void)
{
    int64_t first = worker * KEYS_APART;
    uint64_t random = (uint64_t)first;
    for (int64_t count = 0; !shared->stop;) {
        if (count >= shared->allowed) {
            sched_yield();
        } else if (worker % 2) {
            add_keys(first + count, first + count + 20);
            shared->added[worker] = count += 20;
        } else {
            require(shmbloom_add_int(filter, first + count) >= 0);
            shared->added[worker] = ++count;
        }
        /* Recent keys of any worker are those that a swap could lose. */
        uint64_t pick = next_random(&random);
        int64_t index = shared->added[pick % WORKERS] - 1 - (int64_t)(pick >> 55);
        require(index < 0 || shmbloom_check_int(filter, (int64_t)(pick % WORKERS) * KEYS_APART +
                                                            index) == SHMBLOOM_MAYBE);
    }
    return 0;
}

static void start_workers(pid_t pids[WORKERS], work_fn *work)
{
    shared = shared_memory(sizeof *shared);
    for (worker = 0; worker < WORKERS; worker++)
        pids[worker] = spawn(work);
}

static void finish_workers(const pid_t pids[WORKERS])
{
    shared->stop = true;
    for (int i = 0; i < WORKERS; i++)
        ck_assert_int_eq(reap(pids[i]), 0);
}

/* The source is a snapshot of the acknowledged keys, as a database's would be. An add begun before
 * the cut-off and acknowledged later is the source's to hold, so it reaches one batch further. */
static void rebuild_from_snapshot(void)
{
    struct shmbloom_rebuild *rebuild;
    struct shmbloom_rebuild_options options = {.carry_ms = SHMBLOOM_NONE};
    int64_t snapshot[WORKERS];
    require(shmbloom_rebuild_begin(&rebuild, filter, &options, NULL) == 0);
    for (int i = 0; i < WORKERS; i++)
        snapshot[i] = shared->added[i] + (i % 2 ? 20 : 1);
    for (int i = 0; i < WORKERS; i++)
        feed_keys(rebuild, i * KEYS_APART, i * KEYS_APART + snapshot[i]);
    /* Some adds land before the commit; the rest of the allowance races it. */
    int64_t allowed = atomic_fetch_add(&shared->allowed, 100) + 100;
    while (shared->added[0] < allowed - 90 || shared->added[1] < allowed - 20)
        sched_yield();
    shared->allowed += 100;
    require(shmbloom_rebuild_commit(rebuild, &report) == 0);
}

START_TEST(adders_lose_no_key_through_1000_rebuilds)
{
    bool wraps = _i;
    create_filter_with(
        (struct shmbloom_options){1000, 1e-4, .journal_slots = wraps ? 64 : 1 << 16});
    pid_t pids[WORKERS];
    start_workers(pids, add_own_keys);
    uint64_t carried = 0;
    unsigned keeping = 0;
    for (int round = 0; round < 1000; round++) {
        rebuild_from_snapshot();
        carried += report.carried_adds;
        keeping += report.kept_layers > 0;
        for (int i = 0; i < WORKERS; i++) {
            int64_t added = shared->added[i];
            int64_t from = added > 2000 ? added - 2000 : 0;
            require(count_absent(i * KEYS_APART + from, i * KEYS_APART + added) == 0);
        }
    }
    finish_workers(pids);
    for (int i = 0; i < WORKERS; i++)
        ck_assert_uint_eq(count_absent(i * KEYS_APART, i * KEYS_APART + shared->added[i]), 0);
    ck_assert_uint_gt(carried, 50000);
    ck_assert(wraps ? keeping > 900 : keeping == 0);
}
END_TEST

static int add_at_the_front(void)
{
    for (int64_t key; (key = shared->front) < RACED_KEYS;) {
        int result = shmbloom_add_int(filter, key);
        require(result >= 0);
        shared->heard_new[key] += (uint8_t)result;
        atomic_compare_exchange_strong(&shared->front, &key, key + 1);
    }
    return 0;
}

START_TEST(at_most_one_of_racing_adders_hears_new)
{
    bool rebuilding = _i;
    struct shmbloom_options options = {RACED_KEYS, 1e-9, .journal_slots = 1 << 21};
    fix_randomness(3);
    create_filter_with(options);
    pid_t pids[WORKERS];
    start_workers(pids, add_at_the_front);
    int swaps = 0;
    for (; rebuilding && shared->front < RACED_KEYS; swaps++)
        require(rebuild_with(-1, 0, (struct shmbloom_rebuild_options){options}) == 0);
    finish_workers(pids);

    int unheard = 0;
    for (int key = 0; key < RACED_KEYS; key++) {
        require(shared->heard_new[key] <= 1);
        unheard += !shared->heard_new[key];
    }
    ck_assert_int_le(unheard, swaps * WORKERS * 2);
    ck_assert_uint_eq(count_absent(0, RACED_KEYS), 0);
}
END_TEST

SUITE(stress)
{
    tcase_add_loop_test(tests, adders_lose_no_key_through_1000_rebuilds, 0, 2);
    tcase_add_loop_test(tests, at_most_one_of_racing_adders_hears_new, 0, 2);
}
