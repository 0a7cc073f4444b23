/* Storing an option's value in its member, and holding it to its limits. */
#include "options/value.h"

#include "options/table.h"
#include "os/clock.h"

#include <errno.h>
#include <math.h>
#include <string.h>

/* A member's value. A narrower integer is widened. */
union stored {
    uint64_t integer;
    double real;
    const char *text;
};

static union stored load(const struct shmbloom_rebuild_options *options,
                         const struct option_row *row)
{
    const void *member = (const char *)options + row->offset;
    union stored stored = {0};
    if (row->size == sizeof(uint8_t))
        stored.integer = *(const uint8_t *)member;
    else if (row->size == sizeof(uint32_t))
        stored.integer = *(const uint32_t *)member;
    else
        memcpy(&stored, member, sizeof stored);
    return stored;
}

static void store(struct shmbloom_rebuild_options *options, const struct option_row *row,
                  union stored stored)
{
    void *member = (char *)options + row->offset;
    if (row->size == sizeof(uint8_t))
        *(uint8_t *)member = (uint8_t)stored.integer;
    else if (row->size == sizeof(uint32_t))
        *(uint32_t *)member = (uint32_t)stored.integer;
    else
        memcpy(member, &stored, sizeof stored);
}

/* A member holds 0 for the default. So where 0 is allowed, it is stored as SHMBLOOM_NONE. */
static bool is_in_range(const struct option_row *row, double number)
{
    return number == SHMBLOOM_NONE ? row->least == 0 : number >= row->least && number <= row->most;
}

static bool is_within_limits(const struct option_row *row, union stored stored)
{
    switch (row->option.type) {
    case SHMBLOOM_OPTION_COUNT:
    case SHMBLOOM_OPTION_BYTES:
        return is_in_range(row, (double)stored.integer);
    case SHMBLOOM_OPTION_DURATION:
    case SHMBLOOM_OPTION_TIME:
        return is_in_range(row, (double)(int64_t)stored.integer);
    case SHMBLOOM_OPTION_RATE:
    case SHMBLOOM_OPTION_PERCENT:
        return is_in_range(row, stored.real);
    case SHMBLOOM_OPTION_MODE:
        return stored.integer && !(stored.integer & ~UINT64_C(0666));
    case SHMBLOOM_OPTION_CHOICE:
        return stored.integer < row->option.choice_count && row->option.choices[stored.integer];
    default:
        return true;
    }
}

static uint64_t index_of_choice(const struct shmbloom_option *option, const char *text)
{
    size_t index = 0;
    while (index < option->choice_count &&
           !(text && option->choices[index] && strcmp(option->choices[index], text) == 0))
        index++;
    return index;
}

/* Returns false for a value that the member cannot hold. */
static bool convert(const struct option_row *row, const struct shmbloom_value *value,
                    union stored *stored)
{
    double real = value->real;
    switch (row->option.type) {
    case SHMBLOOM_OPTION_FLAG:
        stored->integer = !value->integer ? 0 : row->chooses ? (uint64_t)row->chooses : 1;
        return true;
    case SHMBLOOM_OPTION_RATE:
    case SHMBLOOM_OPTION_PERCENT:
        stored->real = real == 0 ? SHMBLOOM_NONE : real;
        return real >= 0;
    case SHMBLOOM_OPTION_DURATION:
        if (!(real >= 0 && real <= row->most))
            return false;
        stored->integer = real == 0 ? (uint64_t)SHMBLOOM_NONE : (uint64_t)fmax(1, round(real));
        return true;
    case SHMBLOOM_OPTION_TIME:
        if (!(real >= 0 && real <= (double)clock_read_ms(CLOCK_REALTIME) + OPTION_TIME_ROUNDING_MS))
            return false;
        stored->integer = (uint64_t)real;
        return true;
    case SHMBLOOM_OPTION_ACCOUNT:
    case SHMBLOOM_OPTION_TEXT:
        stored->text = value->text;
        return value->text && *value->text;
    case SHMBLOOM_OPTION_CHOICE:
        stored->integer = index_of_choice(&row->option, value->text);
        return true;
    case SHMBLOOM_OPTION_SEED:
        stored->integer = (uint64_t)value->integer;
        return true;
    default:
        stored->integer = value->integer == INT64_MAX ? UINT64_MAX : (uint64_t)value->integer;
        return value->integer >= 0;
    }
}

int shmbloom_option_set(struct shmbloom_rebuild_options *options,
                        const struct shmbloom_option *option, const struct shmbloom_value *value)
{
    const struct option_row *row = option_row_of(option);
    union stored stored = {0};
    if (value && !(convert(row, value, &stored) && is_within_limits(row, stored)))
        return -EINVAL;
    /* A choice shares its member with the flags that spell it, and none may undo another. */
    uint64_t before = load(options, row).integer;
    if (row->chooses && !stored.integer && (value || before != (uint64_t)row->chooses))
        return 0;
    if ((row->chooses || option->choices) && value && before && before != stored.integer)
        return SHMBLOOM_E_CONFLICT;
    store(options, row, stored);
    if (option->type == SHMBLOOM_OPTION_SEED)
        options->filter.has_seed = value != NULL;
    return 0;
}

int option_validate_rebuild(const struct shmbloom_rebuild_options *options)
{
    static const struct shmbloom_rebuild_options zero;
    const struct shmbloom_option *option;
    for (size_t i = 0; (option = shmbloom_option_at(i)); i++) {
        union stored stored = load(options, option_row_of(option));
        if (stored.integer && !is_within_limits(option_row_of(option), stored))
            return -EINVAL;
    }
    bool is_valid =
        !option_conflict(&options->filter) &&
        memcmp(options->reserved, zero.reserved, sizeof zero.reserved) == 0 &&
        memcmp(options->filter.reserved, zero.filter.reserved, sizeof zero.filter.reserved) == 0;
    return is_valid ? 0 : -EINVAL;
}

int option_validate(const struct shmbloom_options *options)
{
    return option_validate_rebuild(&(struct shmbloom_rebuild_options){.filter = *options});
}
