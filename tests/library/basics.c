/* Checking and adding, in all their forms. */
#include "support.h"

#include <inttypes.h>

static const double rates[] = {0.5, 1e-2, 1e-4, 1e-6, 1e-9};

START_TEST(key_is_new_once_and_then_found)
{
    create_filter(1000);
    ck_assert_int_eq(shmbloom_check(filter, "a", 1), SHMBLOOM_ABSENT);
    ck_assert_int_eq(shmbloom_add(filter, "a", 1), 1);
    ck_assert_int_eq(shmbloom_add(filter, "a", 1), 0);
    ck_assert_int_eq(shmbloom_check(filter, "a", 1), SHMBLOOM_MAYBE);
    ck_assert_int_eq(shmbloom_check(filter, "A", 1), SHMBLOOM_ABSENT);
    ck_assert_uint_eq(get_info().count, 1);
}
END_TEST

START_TEST(keys_are_bytes_of_any_length)
{
    static const char zeros[3000];
    create_filter_with((struct shmbloom_options){.capacity = 100000, .error_rate = 1e-9});
    ck_assert_int_eq(shmbloom_add(filter, NULL, 0), 1);
    ck_assert_int_eq(shmbloom_check(filter, "", 0), SHMBLOOM_MAYBE);
    for (size_t len = 1; len <= sizeof zeros; len++)
        require(shmbloom_add(filter, zeros, len) == 1 && shmbloom_check(filter, zeros, len));
}
END_TEST

/* Of short and long keys, half of them added. */
static void require_every_length_of_batch_agrees(void)
{
    enum {
        MOST = 4300
    };
    static char bytes[MOST + 40];
    static struct shmbloom_key keys[MOST];
    static uint8_t expected[MOST];
    static uint8_t answers[MOST + 1];
    uint64_t random = 0;
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)next_random(&random);
    for (size_t i = 0; i < MOST; i++) {
        keys[i] = (struct shmbloom_key){bytes + i, next_random(&random) % (i < 2000 ? 17 : 40)};
        require(i % 2 || shmbloom_add(filter, keys[i].data, keys[i].len) >= 0);
    }
    for (size_t i = 0; i < MOST; i++)
        expected[i] = (uint8_t)shmbloom_check(filter, keys[i].data, keys[i].len);
    for (size_t count = 0; count <= MOST; count += count < 300 ? 1 : 50) {
        memset(answers, 9, sizeof answers);
        shmbloom_check_many(filter, keys, count, answers);
        require(memcmp(answers, expected, count) == 0 && answers[count] == 9);
    }
}

START_TEST(batches_agree_with_single_calls)
{
    enum {
        KEYS = 3001
    };
    static int64_t keys[KEYS];
    static uint8_t results[KEYS];
    for (int i = 0; i < KEYS; i++)
        keys[i] = i * 7 % 2000;
    create_filter_with(
        (struct shmbloom_options){.capacity = _i % 2 ? 5000 : 300, .error_rate = rates[_i / 2]});
    add_keys(0, 500);
    require_every_length_of_batch_agrees();
    shmbloom_check_many_int(filter, keys, KEYS, results);
    for (int i = 0; i < KEYS; i++)
        require(results[i] == shmbloom_check_int(filter, keys[i]));
    ck_assert_uint_eq(count_absent(0, 500), 0);
}
END_TEST

START_TEST(batch_add_says_new_for_only_the_first_of_equal_keys)
{
    int64_t keys[1000];
    uint8_t is_new[1000];
    for (int i = 0; i < 1000; i++)
        keys[i] = i % 300;
    create_filter_with((struct shmbloom_options){.capacity = 1000, .error_rate = 1e-9});
    ck_assert_int_eq(shmbloom_add_many_int(filter, keys, 1000, is_new), 0);
    for (int i = 0; i < 1000; i++)
        require(is_new[i] == (i < 300));
    ck_assert_uint_eq(get_info().count, 300);
    ck_assert_int_eq(shmbloom_add_many(filter, NULL, 0, NULL), 0);
}
END_TEST

static void require_decimal(uint64_t bits)
{
    char space[SHMBLOOM_INT_KEY_BYTES];
    char text[32];
    struct shmbloom_key key = shmbloom_uint_key(bits, space);
    require(key.len == (size_t)sprintf(text, "%" PRIu64, bits) && !memcmp(key.data, text, key.len));
    key = shmbloom_int_key((int64_t)bits, space);
    require(key.len == (size_t)sprintf(text, "%" PRId64, (int64_t)bits) &&
            !memcmp(key.data, text, key.len));
}

START_TEST(integer_is_its_decimal_text)
{
    for (uint64_t i = 0; i < 200000; i++) {
        require_decimal(i);
        require_decimal(i * UINT64_C(0x9e3779b97f4a7c15) >> i % 64);
    }
    for (uint64_t power = 1, i = 0; i < 20; i++, power *= 10)
        for (uint64_t near = power - 1; near <= power + 1; near++) {
            require_decimal(near);
            require_decimal(-near);
        }
    require_decimal(UINT64_C(1) << 63);

    create_filter(1000);
    ck_assert_int_eq(shmbloom_add_int(filter, -7), 1);
    ck_assert_int_eq(shmbloom_add(filter, "-7", 2), 0);
    ck_assert_int_eq(shmbloom_add_uint(filter, UINT64_MAX), 1);
    ck_assert_int_eq(shmbloom_check(filter, "18446744073709551615", 20), SHMBLOOM_MAYBE);
    ck_assert_int_eq(shmbloom_check_uint(filter, UINT64_MAX), SHMBLOOM_MAYBE);
    ck_assert_int_eq(shmbloom_check_int(filter, -1), SHMBLOOM_ABSENT);
}
END_TEST

START_TEST(folding_case_takes_only_ascii_letters_for_each_other)
{
    char upper[1200];
    char lower[1200];
    for (int i = 0; i < 1200; i++) {
        upper[i] = (char)('A' + i % 26);
        lower[i] = (char)('a' + i % 26);
    }
    create_filter_with((struct shmbloom_options){5000, 1e-9, .fold_case = true});
    for (size_t len = 0; len <= sizeof upper; len++)
        require(shmbloom_add(filter, upper, len) == 1 && shmbloom_check(filter, lower, len));
    ck_assert_int_eq(shmbloom_add(filter, "@[\xc3\x89", 4), 1);
    ck_assert_int_eq(shmbloom_check(filter, "`[\xc3\x89", 4), SHMBLOOM_ABSENT);
    ck_assert_int_eq(shmbloom_check(filter, "@{\xc3\x89", 4), SHMBLOOM_ABSENT);
    ck_assert_int_eq(shmbloom_check(filter, "@[\xc3\xa9", 4), SHMBLOOM_ABSENT);
}
END_TEST

START_TEST(read_only_handle_checks_and_changes_nothing)
{
    create_filter(1000);
    add_keys(0, 10);
    open_filter(SHMBLOOM_READ_ONLY);
    ck_assert_int_eq(shmbloom_add_int(filter, 11), -EROFS);
    ck_assert_int_eq(shmbloom_add_many_int(filter, &(int64_t){11}, 1, NULL), -EROFS);
    ck_assert_int_eq(rebuild_from(20, 30), -EROFS);
    ck_assert_int_eq(shmbloom_clear(filter), -EROFS);
    ck_assert_int_eq(shmbloom_disable(filter), -EROFS);
    ck_assert_int_eq(shmbloom_drop(filter), -EROFS);
    ck_assert_uint_eq(count_answers(0, 30, SHMBLOOM_MAYBE), 10);
}
END_TEST

START_TEST(bad_names_and_options_are_refused)
{
    char too_long[SHMBLOOM_MAX_NAME + 2] = "";
    memset(too_long, 'a', SHMBLOOM_MAX_NAME + 1);
    const char *const names[] = {NULL, "", "..", "a/b", "-a", "a b", "a\n", "\xc3\xa9", too_long};
    for (int i = 0; i < COUNT_OF(names); i++)
        ck_assert_int_eq(shmbloom_open(&filter, names[i], SHMBLOOM_MAY_BE_MISSING), -EINVAL);
    ck_assert(shmbloom_name_is_valid(too_long + 1));
    ck_assert_int_eq(shmbloom_open(&filter, name, 64), -EINVAL);

    const struct shmbloom_options bad[] = {
        {0},
        {SHMBLOOM_MAX_CAPACITY + 1},
        {1, 0.51},
        {1, 1e-10},
        {1, __builtin_nan("")},
        {1, -0.1},
        {1, .mode = 04755},
        {1, .journal_slots = UINT64_MAX},
        {1, .reserved = {1}},
    };
    for (int i = 0; i < COUNT_OF(bad); i++)
        ck_assert_int_eq(shmbloom_create(name, &bad[i]), -EINVAL);
    ck_assert_int_eq(shmbloom_create(name, &(struct shmbloom_options){1, .owner = "no one"}),
                     SHMBLOOM_E_NO_SUCH_USER);
    ck_assert_int_eq(shmbloom_create(name, &(struct shmbloom_options){SHMBLOOM_MAX_CAPACITY, 1e-9}),
                     SHMBLOOM_E_RATE_UNATTAINABLE);
    ck_assert_int_eq(access(path, F_OK), -1);
}
END_TEST

SUITE(basics)
{
    tcase_add_test(tests, key_is_new_once_and_then_found);
    tcase_add_test(tests, keys_are_bytes_of_any_length);
    tcase_add_loop_test(tests, batches_agree_with_single_calls, 0, 2 * COUNT_OF(rates));
    tcase_add_test(tests, batch_add_says_new_for_only_the_first_of_equal_keys);
    tcase_add_test(tests, integer_is_its_decimal_text);
    tcase_add_test(tests, folding_case_takes_only_ascii_letters_for_each_other);
    tcase_add_test(tests, read_only_handle_checks_and_changes_nothing);
    tcase_add_test(tests, bad_names_and_options_are_refused);
}
