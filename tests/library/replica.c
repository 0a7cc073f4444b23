/* What a replicator is given: the journal as a feed, and a deadline that readers enforce. */
#include "key/hash.h"
#include "os/clock.h"

#include "support.h"

#define SEED 7
#define KEY 777777
#define ROOM 5000

static const char *const add_points[] = {"journal.floor_raised", "add.journalled", "add.written"};
static struct shmbloom_replica *replica;
static uint64_t position;
static uint64_t hashes[ROOM];

static void create_replica(uint64_t journal_slots)
{
    create_filter_with((struct shmbloom_options){10000, 1e-9, .has_seed = true, .seed = SEED,
                                                 .journal_slots = journal_slots,
                                                 .replica_flags = SHMBLOOM_CREATE_REPLICATED});
    require(shmbloom_replica_open(&replica, filter) == 0);
}

static void end_replica(void)
{
    shmbloom_replica_close(replica);
}

static uint64_t hash_of(int64_t key)
{
    char space[SHMBLOOM_INT_KEY_BYTES];
    struct shmbloom_key text = shmbloom_int_key(key, space);
    return hash_long(text.data, text.len, SEED);
}

static int read_feed(void)
{
    struct shmbloom_replica_state state;
    require(shmbloom_replica_get(replica, &state) == 0);
    return shmbloom_replica_read(replica, &position, state.head, hashes, ROOM);
}

static bool feed_gives(int64_t key)
{
    for (int i = read_feed(); i-- > 0;)
        if (hashes[i] == hash_of(key))
            return true;
    return false;
}

static int add_key(void)
{
    return shmbloom_add_int(filter, KEY) < 0;
}

START_TEST(replica_answers_only_until_its_deadline)
{
    create_replica(0);
    ck_assert_int_eq(shmbloom_check_int(filter, 1), SHMBLOOM_UNKNOWN);
    ck_assert_int_eq(shmbloom_replica_renew(replica, clock_now_ms() + 50000), 0);
    ck_assert_int_eq(shmbloom_check_int(filter, 1), SHMBLOOM_ABSENT);
    for (int i = 0; i < 500; i++, pass_time(100))
        shmbloom_check_int(filter, 1);
    ck_assert_int_eq(shmbloom_check_int(filter, 1), SHMBLOOM_UNKNOWN);
    ck_assert_str_eq(get_info().state, "stale");
    ck_assert(add_key() == 0 && shmbloom_clear(filter) == SHMBLOOM_E_IS_REPLICATED);

    shmbloom_replica_renew(replica, clock_now_ms() + 50000);
    ck_assert_int_eq(shmbloom_check_int(filter, KEY), SHMBLOOM_MAYBE);
    shmbloom_replica_renew(replica, 0);
    ck_assert_int_eq(shmbloom_status(filter, NULL), SHMBLOOM_E_STALE);
}
END_TEST

START_TEST(feed_has_each_local_add_once_and_a_rebuild_carries_remote_ones_too)
{
    create_replica(0);
    uint64_t remote = hash_of(-1);
    for (int64_t key = 0; key < 1000; key++)
        require(shmbloom_add_int(filter, key) == 1 &&
                shmbloom_replica_apply(replica, &remote, 1) == 0);
    ck_assert_int_eq(read_feed(), 1000);
    for (int64_t key = 0; key < 1000; key++)
        require(hashes[key] == hash_of(key));
    ck_assert_int_eq(read_feed(), 0);
    ck_assert(rebuild_from(5000, 5001) == 0 &&
              shmbloom_replica_set_mode(replica, SHMBLOOM_LOCAL) == 0);
    ck_assert_uint_eq(count_answers(-1, 2000, SHMBLOOM_MAYBE), 1001);
}
END_TEST

START_TEST(stalled_or_killed_adder_neither_holds_up_the_feed_nor_slips_past_it)
{
    create_replica(0);
    pid_t adder = stopped_at(add_points[_i / 2], add_key);
    add_keys(0, 10);
    bool given = feed_gives(KEY);
    if (_i % 2)
        kill(adder, SIGKILL);
    ck_assert_int_eq(resume(adder), _i % 2 ? 128 + SIGKILL : 0);
    ck_assert(_i % 2 || given || feed_gives(KEY));
    add_keys(10, 11);
    ck_assert(feed_gives(10));
}
END_TEST

START_TEST(add_that_a_wrapped_journal_lost_is_in_the_bits_at_the_skip_or_is_fed_again)
{
    create_replica(64);
    shmbloom_replica_renew(replica, INT64_MAX);
    pid_t adder = stopped_at(add_points[_i], add_key);
    add_keys(0, 1000);
    ck_assert_int_eq(read_feed(), SHMBLOOM_E_OVERRUN);
    ck_assert_int_eq(shmbloom_replica_skip(replica, &position), 0);
    bool in_bits = shmbloom_check_int(filter, KEY);
    ck_assert_int_eq(resume(adder), 0);
    ck_assert(in_bits || feed_gives(KEY));
}
END_TEST

START_TEST(no_add_succeeds_behind_the_head_of_a_host_that_has_left)
{
    create_replica(0);
    pid_t adder = stopped_at(add_points[_i], add_key);
    ck_assert_int_eq(shmbloom_replica_set_mode(replica, SHMBLOOM_LEFT), 0);
    ck_assert_int_eq(resume(adder), 1);
    ck_assert_int_eq(shmbloom_add_many_int(filter, &(int64_t){1}, 1, NULL), SHMBLOOM_E_LEFT_FLEET);
    ck_assert_int_eq(shmbloom_check_int(filter, 1), SHMBLOOM_UNKNOWN);
}
END_TEST

START_TEST(wait_ends_when_the_position_is_confirmed)
{
    struct shmbloom_replica_state state;
    create_replica(0);
    add_keys(0, 10);
    ck_assert_int_eq(shmbloom_wait(filter, 1), -ETIMEDOUT);
    ck_assert(shmbloom_replica_get(replica, &state) == 0 && state.awaited == state.head);
    shmbloom_replica_confirm(replica, state.head - 1);
    ck_assert_int_eq(shmbloom_wait(filter, 0), -ETIMEDOUT);
    shmbloom_replica_confirm(replica, state.head);
    ck_assert_int_eq(shmbloom_wait(filter, 0), 0);
}
END_TEST

START_TEST(replica_does_not_follow_a_replaced_segment)
{
    struct shmbloom_replica_state state;
    create_replica(0);
    ck_assert_int_eq(shmbloom_drop(filter), 0);
    ck_assert_int_eq(shmbloom_create(name, &(struct shmbloom_options){10}), 0);
    ck_assert_int_eq(shmbloom_replica_apply(replica, hashes, 1), SHMBLOOM_E_REPLACED);
    ck_assert_int_eq(shmbloom_replica_get(replica, &state), SHMBLOOM_E_REPLACED);
}
END_TEST

SUITE(replica)
{
    int adds = COUNT_OF(add_points);
    tcase_add_checked_fixture(tests, NULL, end_replica);
    tcase_add_test(tests, replica_answers_only_until_its_deadline);
    tcase_add_test(tests, feed_has_each_local_add_once_and_a_rebuild_carries_remote_ones_too);
    tcase_add_loop_test(tests, stalled_or_killed_adder_neither_holds_up_the_feed_nor_slips_past_it,
                        0, 2 * adds);
    tcase_add_loop_test(
        tests, add_that_a_wrapped_journal_lost_is_in_the_bits_at_the_skip_or_is_fed_again, 0, adds);
    tcase_add_loop_test(tests, no_add_succeeds_behind_the_head_of_a_host_that_has_left, 0, adds);
    tcase_add_test(tests, wait_ends_when_the_position_is_confirmed);
    tcase_add_test(tests, replica_does_not_follow_a_replaced_segment);
}
