/* A PHP value as a key. Nothing is coerced: 1.0, null and true would each become the text of some
 * other key than the one that the database holds, and be answered "absent". */
#ifndef SHMBLOOM_PHP_KEY_H
#define SHMBLOOM_PHP_KEY_H

#include "extension.h"

static zend_always_inline bool key_is_valid(zval *value)
{
    ZVAL_DEREF(value);
    return Z_TYPE_P(value) == IS_STRING || Z_TYPE_P(value) == IS_LONG;
}

/* Of a valid value. The key points into the value or into `space`. */
static zend_always_inline struct shmbloom_key key_of(zval *value,
                                                     char space[SHMBLOOM_INT_KEY_BYTES])
{
    ZVAL_DEREF(value);
    if (Z_TYPE_P(value) == IS_STRING)
        return (struct shmbloom_key){Z_STRVAL_P(value), Z_STRLEN_P(value)};
    return shmbloom_int_key(Z_LVAL_P(value), space);
}

/* Whether an element of the method's first argument is valid. If not, throws a TypeError. */
static zend_always_inline bool key_accept_element(zval *value)
{
    if (EXPECTED(key_is_valid(value)))
        return true;
    zend_argument_type_error(1, "must hold only keys of type string|int, %s given",
                             zend_zval_type_name(value));
    return false;
}

#endif
