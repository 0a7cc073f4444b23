/* A small or full /dev/shm, on a real tmpfs: errors, never SIGBUS. */
#include "support.h"

#include <fcntl.h>
#include <sys/resource.h>

/* A layer of 9.9 MiB: there is room for one in 16 MiB, and not for two. */
#define LARGE 8000000

static const struct shmbloom_rebuild_options offline = {.filter.capacity = LARGE, .offline = true};

static bool create_in_16_mib(uint64_t journal_slots)
{
    if (!have_root())
        return false;
    use_small_shm("16m");
    create_filter_with((struct shmbloom_options){LARGE, .journal_slots = journal_slots});
    return true;
}

START_TEST(no_room_is_an_error_that_changes_nothing)
{
    if (!create_in_16_mib(0))
        return;
    add_keys(0, 1000);
    ck_assert_int_eq(shmbloom_create("other", &(struct shmbloom_options){LARGE}), -ENOSPC);
    ck_assert_int_eq(access(SHMBLOOM_PATH_PREFIX "other", F_OK), -1);
    ck_assert_int_eq(rebuild_with(0, 10, (struct shmbloom_rebuild_options){{LARGE}}), -ENOSPC);
    ck_assert_uint_gt(report.needed_bytes, report.free_bytes);
    ck_assert_int_eq(rebuild_from(0, LARGE), -ENOSPC);
    ck_assert_int_eq(
        rebuild_with(0, 10, (struct shmbloom_rebuild_options){{LARGE * 2}, .offline = true}),
        -ENOSPC);
    ck_assert_uint_eq(get_info().epoch, 1);
    ck_assert_uint_eq(count_answers(0, 1000, SHMBLOOM_MAYBE), 1000);
    ck_assert_int_eq(stray_bytes(), 0);
}
END_TEST

START_TEST(workers_go_on_when_shm_is_filled_to_the_brim)
{
    if (!create_in_16_mib(0))
        return;
    int filler = open("/dev/shm/filler", O_CREAT | O_WRONLY, 0600);
    static const char page[4096];
    while (write(filler, page, sizeof page) > 0)
        continue;
    ck_assert_int_eq(errno, ENOSPC);
    open_filter(0);
    add_keys(0, 1000000);
    ck_assert_uint_eq(count_answers(0, 1000000, SHMBLOOM_MAYBE), 1000000);
    ck_assert_int_eq(rebuild_from(0, 10), -ENOSPC);
    ck_assert_int_eq(shmbloom_drop(filter), 0);
}
END_TEST

START_TEST(offline_rebuild_makes_room_and_keeps_recent_adds)
{
    if (!create_in_16_mib(0))
        return;
    add_keys(0, 1000);
    struct shmbloom_rebuild *rebuild;
    ck_assert_int_eq(shmbloom_rebuild_begin(&rebuild, filter, &offline, NULL), 0);
    ck_assert_uint_eq(count_answers(0, 5000, SHMBLOOM_UNKNOWN), 5000);
    add_keys(1000, 2000);
    feed_keys(rebuild, 2000, 3000);
    ck_assert_int_eq(shmbloom_rebuild_commit(rebuild, NULL), 0);
    ck_assert_uint_eq(count_answers(0, 5000, SHMBLOOM_MAYBE), 3000);
    ck_assert_int_eq(shmbloom_clear(filter), 0);
    ck_assert_uint_eq(count_absent(0, 5000), 5000);
}
END_TEST

static int rebuild_offline(void)
{
    return -rebuild_with(2000, 3000, offline);
}

START_TEST(offline_rebuilder_killed_at_any_step_never_gives_absent)
{
    const char *const points[] = {"swap.published", "swap.replayed", "swap.finished",
                                  "rebuild.filled"};
    if (!create_in_16_mib(0))
        return;
    add_keys(0, 1000);
    kill_at(points[_i], rebuild_offline);
    ck_assert_int_eq(shmbloom_status(filter, NULL), -ENODATA);
    ck_assert_int_eq(rebuild_offline(), 0);
    ck_assert_uint_eq(count_answers(0, 5000, SHMBLOOM_MAYBE), 2000);
}
END_TEST

START_TEST(offline_rebuild_releases_no_add_that_it_must_keep)
{
    if (!create_in_16_mib(64))
        return;
    add_keys(0, 1000);
    ck_assert_int_eq(rebuild_offline(), ENOSPC);
    ck_assert_uint_eq(count_answers(0, 1000, SHMBLOOM_MAYBE), 1000);

    /* Once released, those adds can come back only from a source that is newer. */
    struct shmbloom_rebuild_options no_carry = offline;
    no_carry.carry_ms = SHMBLOOM_NONE;
    ck_assert_int_eq(rebuild_with(0, 0, no_carry), -ENOMSG);
    ck_assert_int_eq(rebuild_offline(), ESTALE);
    ck_assert_int_eq(shmbloom_status(filter, NULL), -ENODATA);
    ck_assert_int_eq(rebuild_with(0, 1000, no_carry), 0);
}
END_TEST

START_TEST(limit_on_file_size_is_an_error_rather_than_a_signal)
{
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20}), 0);
    ck_assert_int_eq(shmbloom_create(name, &(struct shmbloom_options){LARGE}), -EFBIG);
}
END_TEST

SUITE(space)
{
    tcase_add_test(tests, no_room_is_an_error_that_changes_nothing);
    tcase_add_test(tests, workers_go_on_when_shm_is_filled_to_the_brim);
    tcase_add_test(tests, offline_rebuild_makes_room_and_keeps_recent_adds);
    tcase_add_loop_test(tests, offline_rebuilder_killed_at_any_step_never_gives_absent, 0, 4);
    tcase_add_test(tests, offline_rebuild_releases_no_add_that_it_must_keep);
    tcase_add_test(tests, limit_on_file_size_is_an_error_rather_than_a_signal);
}
