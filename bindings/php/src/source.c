#include "source.h"

#include "endings.h"
#include "error.h"
#include "key.h"

#include <ext/spl/spl_iterators.h>
#include <zend_exceptions.h>
#include <zend_interfaces.h>

struct feeding {
    struct shmbloom_rebuild *rebuild;
    const char *name;
    struct endings endings;
};

bool source_is_callable(zval *source)
{
    if (Z_TYPE_P(source) == IS_OBJECT && zend_is_iterable(source))
        return false;
    return zend_is_callable(source, 0, NULL);
}

/* [Repository::class, 'all'] is both a callable and two keys. Either guess could do harm. */
static bool is_ambiguous(zval *source)
{
    return Z_TYPE_P(source) == IS_ARRAY && source_is_callable(source) &&
           key_is_valid(zend_hash_index_find(Z_ARR_P(source), 0));
}

bool source_accept(zval *source)
{
    if (is_ambiguous(source))
        zend_argument_value_error(1, "is both two keys and a static method: pass "
                                     "Class::method(...), or the keys in an ArrayIterator");
    else if (!zend_is_iterable(source) && !source_is_callable(source))
        zend_argument_type_error(1, "must be of type iterable|callable, %s given",
                                 zend_zval_type_name(source));
    return !EG(exception);
}

/* The engine heeds max_execution_time only between opcodes, and a PDOStatement runs none. */
static void stop_if_timed_out(void)
{
#if PHP_VERSION_ID >= 80200
    bool timed_out = zend_atomic_bool_load_ex(&EG(timed_out));
#else
    bool timed_out = EG(timed_out);
#endif
    if (UNEXPECTED(timed_out))
        zend_timeout();
}

static bool feed_value(struct feeding *feeding, zval *value)
{
    stop_if_timed_out();
    if (!key_accept_element(value))
        return false;
    if (UNEXPECTED(endings_may_be_lines(&feeding->endings)))
        endings_count(&feeding->endings, value);
    char space[SHMBLOOM_INT_KEY_BYTES];
    struct shmbloom_key key = key_of(value, space);
    int error = shmbloom_rebuild_feed(feeding->rebuild, &key, 1);
    if (UNEXPECTED(error))
        error_throw_for_key(feeding->name, error, key);
    return !error;
}

static void feed_array(struct feeding *feeding, HashTable *values)
{
    zval *value;
    ZEND_HASH_FOREACH_VAL(values, value)
    {
        if (!feed_value(feeding, value))
            return;
    }
    ZEND_HASH_FOREACH_END();
}

static int feed_current(zend_object_iterator *iterator, void *feeding)
{
    zval *value = iterator->funcs->get_current_data(iterator);
    bool fed = !EG(exception) && feed_value(feeding, value ? value : &EG(uninitialized_zval));
    return fed ? ZEND_HASH_APPLY_KEEP : ZEND_HASH_APPLY_STOP;
}

/* Unless PDO is set to throw, a statement that fails halfway just seems to end. */
static void refuse_failed_statement(zend_object *keys, const char *name)
{
    zend_class_entry *statement =
        zend_hash_str_find_ptr(CG(class_table), ZEND_STRL("pdostatement"));
    if (EG(exception) || !statement || !instanceof_function(keys->ce, statement))
        return;
    zval state;
    zend_call_method_with_0_params(keys, statement, NULL, "errorcode", &state);
    if (Z_TYPE(state) == IS_STRING && !zend_string_equals_literal(Z_STR(state), "00000"))
        zend_throw_exception_ex(exception_class, EIO, "%s: the source failed with SQLSTATE %s.",
                                name, Z_STRVAL(state));
    zval_ptr_dtor(&state);
}

static void feed_iterable(zval *keys, struct shmbloom_rebuild *rebuild, const char *name)
{
    struct feeding feeding = {rebuild, name};
    ZVAL_DEREF(keys);
    if (Z_TYPE_P(keys) == IS_ARRAY) {
        feed_array(&feeding, Z_ARR_P(keys));
    } else if (zend_is_iterable(keys)) {
        spl_iterator_apply(keys, feed_current, &feeding);
        refuse_failed_statement(Z_OBJ_P(keys), name);
    } else {
        zend_argument_type_error(1, "must return an iterable, %s returned",
                                 zend_zval_type_name(keys));
    }
    if (!EG(exception))
        endings_accept(&feeding.endings, true);
}

void source_feed(zval *source, struct shmbloom_rebuild *rebuild, const char *name)
{
    if (source_is_callable(source)) {
        zval keys;
        ZVAL_UNDEF(&keys);
        call_user_function(NULL, NULL, source, &keys, 0, NULL);
        if (!EG(exception))
            feed_iterable(&keys, rebuild, name);
        zval_ptr_dtor(&keys);
    } else {
        feed_iterable(source, rebuild, name);
    }
    stop_if_timed_out();
}
