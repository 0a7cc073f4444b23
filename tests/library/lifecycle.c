/* A handle follows its filter as it appears, is switched, cleared, dropped, deleted or replaced. */
#include "support.h"

#include <fcntl.h>
#include <sys/stat.h>

#define OTHER_USER 61001
#define OTHER_GROUP 61002

static int create_small(void)
{
    return -shmbloom_create(name, &(struct shmbloom_options){.capacity = 1000});
}

static int drop(void)
{
    return -shmbloom_drop(filter);
}

START_TEST(missing_filter_answers_unknown_until_it_appears)
{
    ck_assert_int_eq(shmbloom_open(&filter, name, 0), -ENOENT);
    open_filter(SHMBLOOM_MAY_BE_MISSING);
    ck_assert_int_eq(shmbloom_check_int(filter, 1), SHMBLOOM_UNKNOWN);
    ck_assert_uint_eq(count_answers(0, 600, SHMBLOOM_UNKNOWN), 600);
    ck_assert_int_eq(shmbloom_add_int(filter, 1), -ENOENT);
    ck_assert_int_eq(shmbloom_add_many_int(filter, &(int64_t){1}, 1, NULL), -ENOENT);
    ck_assert_int_eq(shmbloom_clear(filter), -ENOENT);
    ck_assert_int_eq(reap(spawn(create_small)), 0);
    pass_time(1000);
    ck_assert_int_eq(shmbloom_check_int(filter, 1), SHMBLOOM_ABSENT);
    ck_assert_int_eq(create_small(), EEXIST);
}
END_TEST

START_TEST(add_finds_a_new_filter_at_once)
{
    open_filter(SHMBLOOM_MAY_BE_MISSING);
    ck_assert_int_eq(reap(spawn(create_small)), 0);
    ck_assert_int_eq(shmbloom_add_int(filter, 1), 1);
}
END_TEST

START_TEST(disabled_filter_answers_unknown_and_takes_adds)
{
    create_filter(1000);
    ck_assert_int_eq(shmbloom_disable(filter), 0);
    add_keys(0, 10);
    ck_assert_int_eq(rebuild_from(10, 20), 0);
    ck_assert_uint_eq(count_answers(0, 30, SHMBLOOM_UNKNOWN), 30);
    ck_assert_int_eq(shmbloom_check_int(filter, 25), SHMBLOOM_UNKNOWN);
    ck_assert_int_eq(shmbloom_status(filter, NULL), SHMBLOOM_E_DISABLED);
    ck_assert_str_eq(get_info().state, "disabled");
    ck_assert_int_eq(shmbloom_enable(filter), 0);
    ck_assert_uint_eq(count_answers(0, 30, SHMBLOOM_MAYBE), 20);
}
END_TEST

START_TEST(clear_forgets_even_the_latest_add_and_keeps_the_size)
{
    create_filter_with((struct shmbloom_options){10000, 1e-3});
    add_keys(0, 10000);
    ck_assert_int_eq(shmbloom_clear(filter), 0);
    ck_assert_uint_eq(count_absent(0, 10000), 10000);
    struct shmbloom_info info = get_info();
    ck_assert(info.count == 0 && info.capacity == 10000 && info.error_rate == 1e-3);
    ck_assert_uint_eq(info.layer_count, 1);
}
END_TEST

START_TEST(drop_is_seen_at_once_and_frees_memory_under_an_open_handle)
{
    create_filter(5000000);
    int fd = open(path, O_RDONLY);
    ck_assert_int_eq(shmbloom_check_int(filter, 1), SHMBLOOM_ABSENT);
    ck_assert_int_eq(reap(spawn(drop)), 0);
    ck_assert_int_eq(shmbloom_check_int(filter, 1), SHMBLOOM_UNKNOWN);
    ck_assert_int_eq(shmbloom_add_int(filter, 1), -ENOENT);
    struct stat status;
    ck_assert_int_eq(fstat(fd, &status), 0);
    ck_assert_uint_eq(status.st_nlink, 0);
    ck_assert_int_le(status.st_blocks * 512, 65536);
}
END_TEST

START_TEST(dropper_killed_midway_leaves_a_missing_filter)
{
    create_filter(1000);
    kill_at("drop.published", drop);
    ck_assert_int_eq(access(path, F_OK), 0);
    ck_assert_int_eq(shmbloom_status(filter, NULL), -ENOENT);
    int (*const next_steps[])(void) = {create_small, drop};
    ck_assert_int_eq(_i < 2 ? next_steps[_i]() : rebuild_from(0, 10), 0);
    ck_assert_int_eq(shmbloom_refresh(filter), _i == 1 ? -ENOENT : 0);
}
END_TEST

START_TEST(creator_killed_midway_leaves_nothing)
{
    kill_at("create.built", create_small);
    ck_assert_int_eq(access(path, F_OK), -1);
}
END_TEST

START_TEST(deleted_filter_is_noticed_within_a_tick)
{
    create_filter(1000);
    ck_assert_int_eq(unlink(path), 0);
    pass_time(1000);
    ck_assert_int_eq(shmbloom_check_int(filter, 1), SHMBLOOM_UNKNOWN);
    ck_assert_int_eq(shmbloom_add_int(filter, 1), -ENOENT);
}
END_TEST

static int create_with_ten_keys(void)
{
    create_filter(1000);
    add_keys(0, 10);
    return 0;
}

START_TEST(replaced_filter_is_followed_within_a_tick)
{
    uint64_t before;
    uint64_t after;
    char aside[160];
    snprintf(aside, sizeof aside, "%s.old", path);
    create_filter(1000);
    shmbloom_status(filter, &before);
    ck_assert_int_eq(_i ? rename(path, aside) : unlink(path), 0);
    ck_assert_int_eq(reap(spawn(create_with_ten_keys)), 0);
    pass_time(1000);
    ck_assert_uint_eq(count_answers(0, 20, SHMBLOOM_MAYBE), 10);
    ck_assert_int_eq(shmbloom_status(filter, &after), 0);
    ck_assert_uint_ne(before, after);
}
END_TEST

START_TEST(mode_is_as_asked_whatever_the_umask)
{
    umask(_i ? 077 : 0);
    create_filter_with((struct shmbloom_options){1000, .mode = _i ? 0660 : 0});
    ck_assert_uint_eq(get_info().mode, _i ? 0660 : 0600);
}
END_TEST

static int read_as_group_member(void)
{
    become_user(OTHER_USER, OTHER_GROUP);
    struct shmbloom *writer;
    require(shmbloom_open(&writer, name, 0) == -EACCES);
    open_filter(SHMBLOOM_READ_ONLY);
    require(count_answers(0, 200, SHMBLOOM_MAYBE) == 100);
    require(shmbloom_check_int(filter, 0) == SHMBLOOM_MAYBE);
    return count_absent(200, 300) > 0 ? 0 : 1;
}

static int follow_as_group_member(void)
{
    become_user(OTHER_USER, OTHER_GROUP);
    open_filter(SHMBLOOM_READ_ONLY);
    return shmbloom_check_int(filter, 250) == SHMBLOOM_MAYBE ? 0 : 1;
}

static int open_as_other_user(void)
{
    become_user(OTHER_USER, OTHER_USER);
    open_filter(SHMBLOOM_READ_ONLY | SHMBLOOM_MAY_BE_MISSING);
    require(shmbloom_check_int(filter, 999) == SHMBLOOM_UNKNOWN);
    return -shmbloom_status(filter, NULL);
}

START_TEST(another_user_reads_a_0640_segment_through_a_rebuild)
{
    create_filter_with((struct shmbloom_options){1000, 1e-9, .group = "61002", .mode = 0640});
    add_keys(0, 100);
    ck_assert_int_eq(reap(spawn(read_as_group_member)), 0);
    ck_assert_int_eq(reap(spawn(open_as_other_user)), EACCES);
    pid_t reader = stopped_at("check.entered", follow_as_group_member);
    ck_assert_int_eq(rebuild_from(200, 300), 0);
    ck_assert_int_eq(resume(reader), 0);
}
END_TEST

static int drop_as_group_member(void)
{
    become_user(OTHER_USER, OTHER_GROUP);
    open_filter(0);
    require(rebuild_from(0, 10) == 0);
    return drop();
}

START_TEST(group_member_may_rebuild_but_not_drop)
{
    create_filter_with((struct shmbloom_options){1000, .group = "61002", .mode = 0660});
    ck_assert_int_eq(reap(spawn(drop_as_group_member)), STATUS_OF(SHMBLOOM_E_NOT_PERMITTED));
    ck_assert_uint_eq(count_answers(0, 10, SHMBLOOM_MAYBE), 10);
}
END_TEST

SUITE(lifecycle)
{
    tcase_add_test(tests, missing_filter_answers_unknown_until_it_appears);
    tcase_add_test(tests, add_finds_a_new_filter_at_once);
    tcase_add_test(tests, disabled_filter_answers_unknown_and_takes_adds);
    tcase_add_test(tests, clear_forgets_even_the_latest_add_and_keeps_the_size);
    tcase_add_test(tests, drop_is_seen_at_once_and_frees_memory_under_an_open_handle);
    tcase_add_loop_test(tests, dropper_killed_midway_leaves_a_missing_filter, 0, 3);
    tcase_add_test(tests, creator_killed_midway_leaves_nothing);
    tcase_add_test(tests, deleted_filter_is_noticed_within_a_tick);
    tcase_add_loop_test(tests, replaced_filter_is_followed_within_a_tick, 0, 2);
    tcase_add_loop_test(tests, mode_is_as_asked_whatever_the_umask, 0, 2);
    add_test_that_needs_root(tests, another_user_reads_a_0640_segment_through_a_rebuild);
    add_test_that_needs_root(tests, group_member_may_rebuild_but_not_drop);
}
