/* A process is stopped or killed at each fault point, while others go on. */
#include "support.h"

#define KEY 777777

static const char *const rebuild_points[] = {
    "rebuild.locked", "rebuild.allocated", "rebuild.filled", "state.slot_written",
    "swap.published", "swap.replaying",    "swap.replayed",  "swap.finished",
};
static const char *const add_points[] = {
    "journal.floor_raised",
    "add.journalled",
    "add.last_word",
    "add.written",
};

static void create_exact(bool tiny_journal)
{
    create_filter_with(
        (struct shmbloom_options){10000, 1e-9, .journal_slots = tiny_journal ? 64 : 0});
}

static int rebuild_from_other_keys(void)
{
    return -rebuild_from(5000, 6000);
}

static int add_key(void)
{
    return shmbloom_add_int(filter, KEY);
}

static int add_key_in_a_batch(void)
{
    uint8_t is_new[3];
    require(shmbloom_add_many_int(filter, (int64_t[]){KEY, KEY + 1, KEY + 2}, 3, is_new) == 0);
    require(is_new[1] && is_new[2]);
    return is_new[0];
}

static int check_key(void)
{
    return (int)shmbloom_check_int(filter, 5000);
}

static int check_keys(void)
{
    return count_answers(5000, 6000, SHMBLOOM_MAYBE) == 1000 ? SHMBLOOM_MAYBE : SHMBLOOM_ABSENT;
}

START_TEST(rebuilder_killed_at_any_step_loses_no_key)
{
    create_exact(_i % 2);
    ck_assert_int_eq(rebuild_from(5000, 6000), 0);
    add_keys(0, 1000);
    kill_at(rebuild_points[_i / 2], rebuild_from_other_keys);
    add_keys(1000, 2000);
    ck_assert_uint_eq(count_answers(0, 6000, SHMBLOOM_MAYBE), 3000);

    ck_assert_int_eq(rebuild_from(5000, 6000), 0);
    ck_assert_uint_eq(count_answers(0, 6000, SHMBLOOM_MAYBE), 3000);
    ck_assert_int_eq(stray_bytes(), 0);
    ck_assert(_i % 2 || get_info().layer_count == 1);
}
END_TEST

START_TEST(first_rebuilder_killed_at_any_step_never_gives_absent)
{
    open_filter(SHMBLOOM_MAY_BE_MISSING);
    pid_t rebuilder = stopped_at("rebuild.locked", rebuild_from_other_keys);
    add_keys(0, 10);
    kill(rebuilder, SIGKILL);
    reap(rebuilder);
    kill_at(rebuild_points[_i], rebuild_from_other_keys);
    ck_assert_uint_eq(count_absent(0, 10) + count_absent(5000, 6000), 0);
}
END_TEST

START_TEST(stopped_rebuilder_holds_up_no_worker_and_loses_no_add)
{
    create_exact(_i % 2);
    add_keys(0, 1000);
    pid_t rebuilder = stopped_at(rebuild_points[_i / 2], rebuild_from_other_keys);
    add_keys(1000, 2000);
    ck_assert_uint_eq(count_answers(0, 3000, SHMBLOOM_MAYBE), 2000);
    ck_assert_int_eq(rebuild_from(0, 10), -EBUSY);
    ck_assert_int_eq(shmbloom_drop(filter), -EBUSY);
    ck_assert_int_eq(shmbloom_disable(filter), 0);
    ck_assert_int_eq(resume(rebuilder), 0);
    ck_assert_int_eq(shmbloom_status(filter, NULL), -ESHUTDOWN);
    ck_assert_int_eq(shmbloom_enable(filter), 0);
    ck_assert_uint_eq(count_answers(0, 6000, SHMBLOOM_MAYBE), 3000);
}
END_TEST

/* With no carry, the rebuilds owe the stalled add nothing: it must notice them itself. */
START_TEST(adder_stalled_across_swaps_still_stores_its_key)
{
    create_exact(true);
    pid_t adder = stopped_at(add_points[_i / 2], _i % 2 ? add_key_in_a_batch : add_key);
    add_keys(0, 1000);
    ck_assert_int_eq(rebuild_without_carry(5000, 6000), 0);
    ck_assert_int_eq(rebuild_without_carry(5000, 6000), 0);
    ck_assert_int_eq(shmbloom_check_int(filter, KEY), SHMBLOOM_ABSENT);
    ck_assert_int_le(resume(adder), 1);
    ck_assert_int_eq(shmbloom_check_int(filter, KEY), SHMBLOOM_MAYBE);
}
END_TEST

START_TEST(killed_adder_harms_no_other)
{
    create_exact(false);
    add_keys(0, 100);
    kill_at(add_points[_i], add_key_in_a_batch);
    add_keys(100, 200);
    ck_assert_int_ge(add_key(), 0);
    ck_assert_int_eq(rebuild_from(5000, 6000), 0);
    ck_assert_uint_eq(report.kept_layers, 0);
    ck_assert_uint_eq(count_absent(0, 200) + count_absent(KEY, KEY + 1), 0);
}
END_TEST

START_TEST(exactly_one_of_two_racing_adders_hears_new)
{
    create_exact(false);
    pid_t adder = stopped_at(add_points[_i], add_key);
    int second = add_key();
    ck_assert_int_eq(resume(adder) + second, 1);
}
END_TEST

START_TEST(at_most_one_hears_new_at_any_step_of_a_swap)
{
    create_exact(false);
    add_keys(0, 1);
    pid_t adder = stopped_at(add_points[_i % COUNT_OF(add_points)], add_key);
    pid_t rebuilder =
        stopped_at(rebuild_points[_i / COUNT_OF(add_points)], rebuild_from_other_keys);
    int heard_new = add_key();
    heard_new += resume(adder);
    ck_assert_int_eq(resume(rebuilder), 0);
    ck_assert_int_le(heard_new + add_key(), 1);
    ck_assert_int_eq(shmbloom_check_int(filter, KEY), SHMBLOOM_MAYBE);
}
END_TEST

START_TEST(reader_stalled_over_a_punched_layer_does_not_say_absent)
{
    create_exact(false);
    ck_assert_int_eq(rebuild_from(5000, 6000), 0);
    const char *const points[] = {"check.entered", "check.prefetched", "state.word_loaded"};
    if (_i < 2)
        ck_assert_int_eq(shmbloom_refresh(filter), 0);
    pid_t reader = stopped_at(points[_i], _i == 1 ? check_keys : check_key);
    ck_assert_int_eq(rebuild_from(5000, 6000), 0);
    ck_assert_int_eq(resume(reader), SHMBLOOM_MAYBE);
    /* A batch faults nothing back in; a single check, one page. */
    ck_assert_int_le(stray_bytes(), _i ? 0 : sysconf(_SC_PAGESIZE));
}
END_TEST

static int check_and_idle(void)
{
    require(check_key() == SHMBLOOM_MAYBE);
    raise(SIGSTOP);
    return check_keys();
}

START_TEST(memory_returns_to_one_layer_under_an_idle_and_a_stopped_worker)
{
    create_filter(3000000);
    struct shmbloom_rebuild_options options = {.filter.capacity = 3000000};
    ck_assert_int_eq(rebuild_with(0, 100000, options), 0);
    uint64_t one_layer = get_info().segment_bytes;
    pid_t idle = stopped_at("no point", check_and_idle);
    pid_t stopped = stopped_at("add.journalled", add_key);
    for (int i = 0; i < 20; i++) {
        ck_assert_int_eq(rebuild_with(0, 100000, options), 0);
        ck_assert_uint_eq(get_info().segment_bytes, one_layer);
    }
    ck_assert_int_eq(resume(idle), SHMBLOOM_MAYBE);
    ck_assert_uint_eq(get_info().segment_bytes, one_layer);
    ck_assert_int_le(resume(stopped), 1);
    ck_assert_int_eq(rebuild_with(0, 100000, options), 0);
    ck_assert_uint_eq(get_info().segment_bytes, one_layer);
}
END_TEST

SUITE(races)
{
    int rebuilds = COUNT_OF(rebuild_points);
    int adds = COUNT_OF(add_points);
    tcase_add_loop_test(tests, rebuilder_killed_at_any_step_loses_no_key, 0, 2 * rebuilds);
    tcase_add_loop_test(tests, first_rebuilder_killed_at_any_step_never_gives_absent, 0, rebuilds);
    tcase_add_loop_test(tests, stopped_rebuilder_holds_up_no_worker_and_loses_no_add, 0,
                        2 * rebuilds);
    tcase_add_loop_test(tests, adder_stalled_across_swaps_still_stores_its_key, 0, 2 * adds);
    tcase_add_loop_test(tests, killed_adder_harms_no_other, 0, adds);
    tcase_add_loop_test(tests, exactly_one_of_two_racing_adders_hears_new, 0, adds);
    tcase_add_loop_test(tests, at_most_one_hears_new_at_any_step_of_a_swap, 0, adds * rebuilds);
    tcase_add_loop_test(tests, reader_stalled_over_a_punched_layer_does_not_say_absent, 0, 3);
    tcase_add_test(tests, memory_returns_to_one_layer_under_an_idle_and_a_stopped_worker);
}
