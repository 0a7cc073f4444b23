/* The methods that take no key: they act on a filter as a whole. */
#include "error.h"
#include "filter.h"
#include "options.h"

#include <math.h>

#define DEFAULT_WAIT_SECONDS 5.0 /* as in the stub */
#define LONGEST_WAIT_SECONDS 1e11

FILTER_METHOD(create)
{
    struct shmbloom_rebuild_options options;
    if (!options_parse(&options, execute_data, SHMBLOOM_TAKEN_BY_CREATE))
        return;
    zend_string *name;
    zval *given = ZEND_CALL_ARG(execute_data, 1);
    if (!zend_parse_arg_str(given, &name, false, 1)) {
        zend_wrong_parameter_type_error(1, Z_EXPECTED_STRING, given);
        return;
    }
    if (!options.filter.capacity) {
        zend_argument_type_error(2, "must be of type int, null given");
        return;
    }
    struct handle *handle = handle_get(name);
    if (!handle)
        return;
    int error = shmbloom_create(handle->name, &options.filter);
    handle_refresh(handle);
    if (error)
        error_throw(handle->name, error);
    else
        filter_wrap(return_value, handle);
}

static int append_name(const char *name, void *names)
{
    add_next_index_string(names, name);
    return 0;
}

FILTER_METHOD(list)
{
    ZEND_PARSE_PARAMETERS_NONE();
    array_init(return_value);
    int error = shmbloom_list(append_name, return_value);
    if (error)
        error_throw("/dev/shm", error);
}

static void administer(INTERNAL_FUNCTION_PARAMETERS, int (*action)(struct shmbloom *filter))
{
    ZEND_PARSE_PARAMETERS_NONE();
    int error = action(THIS_HANDLE->writer);
    if (error)
        error_throw(THIS_HANDLE->name, error);
}

FILTER_METHOD(clear)
{
    administer(INTERNAL_FUNCTION_PARAM_PASSTHRU, shmbloom_clear);
}

FILTER_METHOD(disable)
{
    administer(INTERNAL_FUNCTION_PARAM_PASSTHRU, shmbloom_disable);
}

FILTER_METHOD(enable)
{
    administer(INTERNAL_FUNCTION_PARAM_PASSTHRU, shmbloom_enable);
}

FILTER_METHOD(drop)
{
    administer(INTERNAL_FUNCTION_PARAM_PASSTHRU, shmbloom_drop);
}

FILTER_METHOD(wait)
{
    double seconds = DEFAULT_WAIT_SECONDS;
    if (zend_parse_parameters(ZEND_NUM_ARGS(), "|d", &seconds) != SUCCESS)
        return;
    if (!(seconds >= 0 && seconds <= LONGEST_WAIT_SECONDS)) {
        zend_argument_value_error(1, "must be 0 or more seconds, and finite");
        return;
    }
    int error = shmbloom_wait(THIS_HANDLE->writer, (uint64_t)ceil(seconds * 1000));
    if (error)
        error_throw(THIS_HANDLE->name, error);
}

FILTER_METHOD(reportFalsePositive)
{
    ZEND_PARSE_PARAMETERS_NONE();
    shmbloom_report_false_positive(THIS_HANDLE->writer);
}

FILTER_METHOD(reportWrongAbsent)
{
    administer(INTERNAL_FUNCTION_PARAM_PASSTHRU, shmbloom_report_wrong_absent);
}

/* Only a filter that confirms its misses gives out tickets. */
FILTER_METHOD(isFollowed)
{
    ZEND_PARSE_PARAMETERS_NONE();
    handle_settle_for_reading(THIS_HANDLE);
    RETURN_BOOL(shmbloom_ticket_now(THIS_HANDLE->reader).identity != 0);
}
