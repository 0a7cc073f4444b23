#include "options.h"

#include <math.h>
#include <time.h>
#include <zend_enum.h>

/* An argument that is not null. Each function here that returns false has thrown. */
struct argument {
    zval *value;
    uint32_t number;
};

static bool wrong_type(struct argument argument, zend_expected_type expected)
{
    zend_wrong_parameter_type_error(argument.number, expected, argument.value);
    return false;
}

static bool require(bool holds, struct argument argument, const char *rule)
{
    if (!holds)
        zend_argument_value_error(argument.number, "must %s", rule);
    return holds;
}

static bool read_flag(struct argument argument, bool *flag)
{
    return zend_parse_arg_bool(argument.value, flag, NULL, false, argument.number) ||
           wrong_type(argument, Z_EXPECTED_BOOL);
}

static bool read_int(struct argument argument, zend_long *number)
{
    return zend_parse_arg_long(argument.value, number, NULL, false, argument.number) ||
           wrong_type(argument, Z_EXPECTED_LONG);
}

static bool read_count(struct argument argument, uint64_t most, uint64_t *count)
{
    zend_long number;
    if (!read_int(argument, &number))
        return false;
    *count = (uint64_t)number;
    if (number < 1 || *count > most)
        zend_argument_value_error(argument.number, "must be between 1 and %" PRIu64, most);
    return !EG(exception);
}

static bool read_float(struct argument argument, double least, double most, const char *rule,
                       double *number)
{
    if (!zend_parse_arg_double(argument.value, number, NULL, false, argument.number))
        return wrong_type(argument, Z_EXPECTED_DOUBLE);
    return require(*number >= least && *number <= most, argument, rule);
}

static bool read_account(struct argument argument, char space[MAX_LENGTH_OF_LONG],
                         const char **account)
{
    zend_string *name;
    zend_long id = 0;
    if (!zend_parse_arg_str_or_long(argument.value, &name, &id, NULL, false, argument.number))
        return wrong_type(argument, Z_EXPECTED_STRING_OR_LONG_OR_NULL);
    snprintf(space, MAX_LENGTH_OF_LONG, ZEND_LONG_FMT, id);
    *account = name ? ZSTR_VAL(name) : space;
    return require(!name || strlen(*account) == ZSTR_LEN(name), argument,
                   "not contain any null bytes");
}

static bool set_capacity(struct options *options, struct argument argument)
{
    return read_count(argument, SHMBLOOM_MAX_CAPACITY, &options->library.filter.capacity);
}

static bool set_error_rate(struct options *options, struct argument argument)
{
    return read_float(argument, SHMBLOOM_MIN_ERROR_RATE, SHMBLOOM_MAX_ERROR_RATE,
                      "be between " ZEND_TOSTR(SHMBLOOM_MIN_ERROR_RATE) " and " ZEND_TOSTR(
                          SHMBLOOM_MAX_ERROR_RATE) " (1% is 0.01)",
                      &options->library.filter.error_rate);
}

static bool set_owner(struct options *options, struct argument argument)
{
    return read_account(argument, options->owner_number, &options->library.filter.owner);
}

static bool set_group(struct options *options, struct argument argument)
{
    return read_account(argument, options->group_number, &options->library.filter.group);
}

static bool set_mode(struct options *options, struct argument argument)
{
    zend_long mode;
    if (!read_int(argument, &mode))
        return false;
    options->library.filter.mode = (uint32_t)mode;
    return require(mode && !(mode & ~0666), argument,
                   "be read and write bits in octal, such as 0660");
}

static bool set_fold_case(struct options *options, struct argument argument)
{
    return read_flag(argument, &options->library.filter.fold_case);
}

static bool set_seed(struct options *options, struct argument argument)
{
    zend_long seed;
    if (!read_int(argument, &seed))
        return false;
    options->library.filter.has_seed = true;
    options->library.filter.seed = (uint64_t)seed;
    return true;
}

static bool set_journal_slots(struct options *options, struct argument argument)
{
    return read_count(argument, SHMBLOOM_MAX_JOURNAL_SLOTS, &options->library.filter.journal_slots);
}

static bool set_kind(struct options *options, struct argument argument)
{
    static const char *const cases[] = {
        [SHMBLOOM_GROWING] = "Growing",
        [SHMBLOOM_FIXED] = "Fixed",
        [SHMBLOOM_WINDOW] = "Window",
        [SHMBLOOM_COUNTING] = "Counting",
    };
    const zend_object *given =
        Z_TYPE_P(argument.value) == IS_OBJECT ? Z_OBJ_P(argument.value) : NULL;
    for (enum shmbloom_kind kind = SHMBLOOM_GROWING; kind <= SHMBLOOM_COUNTING; kind++)
        if (given == zend_enum_get_case_cstr(kind_class, cases[kind])) {
            options->library.filter.kind = kind;
            return true;
        }
    zend_wrong_parameter_class_or_null_error(argument.number, ZSTR_VAL(kind_class->name),
                                             argument.value);
    return false;
}

static bool set_max_bytes(struct options *options, struct argument argument)
{
    uint64_t bytes;
    if (!read_count(argument, ZEND_LONG_MAX, &bytes))
        return false;
    options->library.filter.max_bytes = bytes == ZEND_LONG_MAX ? UINT64_MAX : bytes;
    return true;
}

static bool set_window(struct options *options, struct argument argument)
{
    double seconds;
    if (!read_float(argument, SHMBLOOM_MIN_SLICE_MS / 1000.0, SHMBLOOM_MAX_WINDOW_MS / 1000.0,
                    "be between 0.1 seconds and 3650 days", &seconds))
        return false;
    options->library.filter.window_ms = (uint64_t)round(seconds * 1000);
    return true;
}

static bool set_slices(struct options *options, struct argument argument)
{
    uint64_t slices;
    if (!read_count(argument, SHMBLOOM_MAX_SLICES, &slices))
        return false;
    options->library.filter.slices = (uint32_t)slices;
    return true;
}

static bool set_no_refresh(struct options *options, struct argument argument)
{
    return read_flag(argument, &options->library.filter.no_refresh);
}

static bool set_carry(struct options *options, struct argument argument)
{
    double seconds;
    if (!read_float(argument, 0, OPTIONS_LONGEST_SECONDS, "be 0 or more seconds", &seconds))
        return false;
    options->library.carry_ms = seconds == 0 ? SHMBLOOM_NONE : (int64_t)ceil(seconds * 1000);
    return true;
}

/* A time in milliseconds would pass for "now", and lose the adds since the real time. */
static bool set_as_of(struct options *options, struct argument argument)
{
    double seconds;
    if (!read_float(argument, 1, (double)time(NULL) + 60, "be a past Unix time, in seconds",
                    &seconds))
        return false;
    options->library.source_time_ms = (int64_t)(seconds * 1000);
    return require(options->library.carry_ms != SHMBLOOM_NONE, argument,
                   "be left out with carrySeconds: 0, which says that the source is current");
}

static bool set_max_shrink(struct options *options, struct argument argument)
{
    double percent;
    if (!read_float(argument, 0, 100, "be between 0 and 100", &percent))
        return false;
    options->library.max_shrink_percent = percent == 0 ? SHMBLOOM_NONE : percent;
    return true;
}

static bool set_allow_empty(struct options *options, struct argument argument)
{
    return read_flag(argument, &options->library.allow_empty);
}

static bool set_offline(struct options *options, struct argument argument)
{
    return read_flag(argument, &options->library.offline);
}

static const struct {
    const char *parameter;
    bool (*set)(struct options *options, struct argument argument);
} setters[] = {
    {"capacity", set_capacity},
    {"errorRate", set_error_rate},
    {"owner", set_owner},
    {"group", set_group},
    {"mode", set_mode},
    {"foldCase", set_fold_case},
    {"seed", set_seed},
    {"journalSlots", set_journal_slots},
    {"kind", set_kind},
    {"maxBytes", set_max_bytes},
    {"windowSeconds", set_window},
    {"slices", set_slices},
    {"noRefresh", set_no_refresh},
    {"carrySeconds", set_carry},
    {"asOf", set_as_of},
    {"maxShrinkPercent", set_max_shrink},
    {"allowEmpty", set_allow_empty},
    {"offline", set_offline},
};

static bool set(struct options *options, const zend_function *method, struct argument argument)
{
    if (Z_TYPE_P(argument.value) == IS_NULL &&
        ZEND_TYPE_ALLOW_NULL(method->common.arg_info[argument.number - 1].type))
        return true;
    const char *parameter = get_function_arg_name(method, argument.number);
    for (size_t i = 0; i < sizeof setters / sizeof setters[0]; i++)
        if (strcmp(setters[i].parameter, parameter) == 0)
            return setters[i].set(options, argument);
    zend_throw_error(NULL, "shmbloom was built with no setter for $%s", parameter);
    return false;
}

/* What the library would refuse with a bare -EINVAL, or NULL. */
static const char *window_mistake(const struct shmbloom_options *filter)
{
    if (!filter->window_ms)
        return filter->kind == SHMBLOOM_WINDOW || filter->slices || filter->no_refresh
                   ? "Kind::Window, $slices and $noRefresh need create()'s $windowSeconds"
                   : NULL;
    if (filter->kind && filter->kind != SHMBLOOM_WINDOW)
        return "$windowSeconds is only for Kind::Window";
    uint64_t slices = filter->slices ? filter->slices : SHMBLOOM_DEFAULT_SLICES;
    return filter->window_ms / slices < SHMBLOOM_MIN_SLICE_MS
               ? "A slice must last 0.1 seconds: pass more $windowSeconds, or fewer $slices"
               : NULL;
}

bool options_parse(struct options *options, zend_execute_data *call)
{
    const zend_function *method = call->func;
    uint32_t count = ZEND_CALL_NUM_ARGS(call);
    if (count < method->common.required_num_args || count > method->common.num_args) {
        zend_wrong_parameters_count_error(method->common.required_num_args,
                                          method->common.num_args);
        return false;
    }
    *options = (struct options){0};
    for (uint32_t number = 2; number <= count; number++)
        if (!set(options, method, (struct argument){ZEND_CALL_ARG(call, number), number}))
            return false;
    const char *mistake = window_mistake(&options->library.filter);
    if (mistake)
        zend_value_error("%s", mistake);
    return !mistake;
}
