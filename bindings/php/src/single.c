/* The methods that take one key. They are the hot path, so they read their argument directly. */
#include "single.h"

#include "error.h"
#include "filter.h"
#include "key.h"

#include <zend_enum.h>

static zend_string *case_names[SHMBLOOM_UNKNOWN + 1];

void single_startup(void)
{
    case_names[SHMBLOOM_ABSENT] = zend_string_init_interned(ZEND_STRL("Absent"), true);
    case_names[SHMBLOOM_MAYBE] = zend_string_init_interned(ZEND_STRL("Maybe"), true);
    case_names[SHMBLOOM_UNKNOWN] = zend_string_init_interned(ZEND_STRL("Unknown"), true);
}

static ZEND_COLD zend_never_inline void refuse_arguments(zend_execute_data *execute_data)
{
    if (ZEND_NUM_ARGS() != 1)
        zend_wrong_parameters_count_error(1, 1);
    else
        zend_wrong_parameter_type_error(1, Z_EXPECTED_STRING_OR_LONG,
                                        ZEND_CALL_ARG(execute_data, 1));
}

/* The only argument; or NULL, with an exception thrown. */
static zend_always_inline zval *key_argument(zend_execute_data *execute_data)
{
    zval *key = ZEND_CALL_ARG(execute_data, 1);
    if (EXPECTED(ZEND_NUM_ARGS() == 1 && (Z_TYPE_P(key) == IS_STRING || Z_TYPE_P(key) == IS_LONG)))
        return key;
    refuse_arguments(execute_data);
    return NULL;
}

static zend_always_inline enum shmbloom_answer probe(const struct handle *handle, const zval *key)
{
    if (EXPECTED(Z_TYPE_P(key) == IS_STRING))
        return shmbloom_check(handle->reader, Z_STRVAL_P(key), Z_STRLEN_P(key));
    return shmbloom_check_int(handle->reader, Z_LVAL_P(key));
}

static ZEND_COLD zend_never_inline enum shmbloom_answer
review(struct handle *handle, const zval *key, enum shmbloom_answer answer)
{
    while (handle_review(handle, answer))
        answer = probe(handle, key);
    return answer;
}

static zend_always_inline enum shmbloom_answer ask(struct handle *handle, const zval *key)
{
    enum shmbloom_answer answer = probe(handle, key);
    if (UNEXPECTED(handle_needs_review(handle, answer)))
        return review(handle, key, answer);
    return answer;
}

FILTER_METHOD(mightContain)
{
    const zval *key = key_argument(execute_data);
    if (key)
        RETURN_BOOL(ask(THIS_HANDLE, key) != SHMBLOOM_ABSENT);
}

FILTER_METHOD(check)
{
    const zval *key = key_argument(execute_data);
    if (key)
        RETURN_OBJ_COPY(zend_enum_get_case(answer_class, case_names[ask(THIS_HANDLE, key)]));
}

static zend_always_inline void change(INTERNAL_FUNCTION_PARAMETERS,
                                      int (*action)(struct shmbloom *, const void *, size_t))
{
    zval *value = key_argument(execute_data);
    if (!value)
        return;
    char space[SHMBLOOM_INT_KEY_BYTES];
    struct shmbloom_key key = key_of(value, space);
    int result = action(THIS_HANDLE->writer, key.data, key.len);
    if (result < 0)
        error_throw_for_key(THIS_HANDLE->name, result, key);
    else
        RETURN_BOOL(result);
}

FILTER_METHOD(add)
{
    change(INTERNAL_FUNCTION_PARAM_PASSTHRU, shmbloom_add);
}

FILTER_METHOD(remove)
{
    change(INTERNAL_FUNCTION_PARAM_PASSTHRU, shmbloom_remove);
}
