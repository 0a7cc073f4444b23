/* Plans. */
#include "support.h"

#include <math.h>

static struct shmbloom_plan plan_for(uint64_t capacity, double rate)
{
    struct shmbloom_plan plan;
    require(shmbloom_plan(&(struct shmbloom_options){capacity, rate}, &plan) == 0);
    return plan;
}

START_TEST(textbook_figures_are_the_known_ones)
{
    ck_assert_uint_eq(plan_for(1000000, 0.01).textbook_bits, 9585059);
    ck_assert_uint_eq(plan_for(1000000, 0.01).textbook_hashes, 7);
    ck_assert_uint_eq(plan_for(10000000, 0.001).textbook_bits, 143775876);
    ck_assert_uint_eq(plan_for(10000000, 0.001).textbook_hashes, 10);
    ck_assert_uint_eq(plan_for(1, 0.5).textbook_bits, 2);
    ck_assert_uint_eq(plan_for(1, 0.5).textbook_hashes, 1);
    ck_assert_uint_eq(plan_for(SHMBLOOM_MAX_CAPACITY, 1e-9).textbook_hashes, 30);
}
END_TEST

START_TEST(layers_take_at_most_15_percent_over_the_textbook)
{
    for (uint64_t keys = 100000; keys <= SHMBLOOM_MAX_CAPACITY; keys *= 10)
        for (int step = 200; step <= 600; step += 2) {
            struct shmbloom_plan plan = plan_for(keys, pow(10, -step / 100.0));
            require((double)plan.filter_bytes * 8 <= 1.15 * (double)plan.textbook_bits);
        }
}
END_TEST

START_TEST(counters_take_at_most_4_6_times_the_memory_of_bits)
{
    for (uint64_t keys = 10; keys <= SHMBLOOM_MAX_CAPACITY / 100; keys *= 100)
        for (int step = 32; step < 900; step += 4) {
            struct shmbloom_options options = {keys, pow(10, -step / 100.0),
                                               .kind = SHMBLOOM_COUNTING};
            struct shmbloom_plan plan;
            require(shmbloom_plan(&options, &plan) == 0);
            require((double)plan.filter_bytes <=
                    4.6 * (double)plan_for(keys, options.error_rate).filter_bytes);
        }
}
END_TEST

START_TEST(every_size_meets_its_rate_or_says_that_it_cannot)
{
    static const double rates[] = {0.5, 0.1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8, 1e-9};
    for (uint64_t keys = 1; keys <= SHMBLOOM_MAX_CAPACITY; keys *= 10)
        for (int i = 0; i < COUNT_OF(rates); i++) {
            struct shmbloom_plan plan = plan_for(keys, rates[i]);
            struct shmbloom_options options = {keys, rates[i]};
            ck_assert(plan.attainable == (shmbloom_plan_rate(&options, keys) <= rates[i]));
            ck_assert(plan.attainable || (keys == SHMBLOOM_MAX_CAPACITY && rates[i] == 1e-9));
            ck_assert(shmbloom_plan_rate(&options, 2 * keys) > shmbloom_plan_rate(&options, keys));
            ck_assert_double_eq_tol(shmbloom_plan_rate(&options, UINT64_MAX), 1, 1e-9);
        }
}
END_TEST

START_TEST(plan_gives_the_memory_that_is_then_used)
{
    struct shmbloom_plan plan = plan_for(3000000, 1e-3);
    create_filter_with((struct shmbloom_options){3000000, 1e-3});
    ck_assert_uint_eq(get_info().filter_bytes, plan.filter_bytes);
    ck_assert_uint_eq(get_info().segment_bytes, plan.segment_bytes);

    struct shmbloom_rebuild *rebuild;
    struct shmbloom_rebuild_options options = {.filter.capacity = 3000000};
    ck_assert_int_eq(shmbloom_rebuild_begin(&rebuild, filter, &options, NULL), 0);
    ck_assert_uint_eq(get_info().segment_bytes, plan.peak_bytes);
    shmbloom_rebuild_abort(rebuild);
}
END_TEST

SUITE(sizing)
{
    tcase_add_test(tests, textbook_figures_are_the_known_ones);
    tcase_add_test(tests, layers_take_at_most_15_percent_over_the_textbook);
    tcase_add_test(tests, counters_take_at_most_4_6_times_the_memory_of_bits);
    tcase_add_test(tests, every_size_meets_its_rate_or_says_that_it_cannot);
    tcase_add_test(tests, plan_gives_the_memory_that_is_then_used);
}
