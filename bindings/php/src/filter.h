/* The Filter object: a pointer to a handle that outlives it. */
#ifndef SHMBLOOM_PHP_FILTER_H
#define SHMBLOOM_PHP_FILTER_H

#include "handle.h"

struct filter {
    struct handle *handle;
    zend_object object;
};

void filter_startup(void);

/* Make `result` a new Filter. */
void filter_wrap(zval *result, struct handle *handle);

static zend_always_inline struct filter *filter_of(zend_object *object)
{
    return (struct filter *)((char *)object - offsetof(struct filter, object));
}

#define THIS_HANDLE (filter_of(Z_OBJ_P(ZEND_THIS))->handle)

#endif
