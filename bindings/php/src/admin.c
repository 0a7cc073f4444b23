/* The methods that create, list, switch and remove filters. */
#include "error.h"
#include "filter.h"
#include "options.h"

FILTER_METHOD(create)
{
    struct options options;
    if (!options_parse(&options, execute_data))
        return;
    zend_string *name;
    if (zend_parse_parameters(1, "S", &name) != SUCCESS)
        return;
    struct handle *handle = handle_get(name);
    if (!handle)
        return;
    int error = shmbloom_create(handle->name, &options.library.filter);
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
