#include "filter.h"

static zend_object_handlers handlers;

static zend_object *create_object(zend_class_entry *class)
{
    struct filter *filter = emalloc(sizeof *filter);
    filter->handle = NULL;
    zend_object_std_init(&filter->object, class);
    filter->object.handlers = &handlers;
    return &filter->object;
}

static void free_object(zend_object *object)
{
    struct handle *handle = filter_of(object)->handle;
    if (handle)
        handle->objects--;
    zend_object_std_dtor(object);
}

static int compare(zval *a, zval *b)
{
    ZEND_COMPARE_OBJECTS_FALLBACK(a, b);
    bool same = filter_of(Z_OBJ_P(a))->handle == filter_of(Z_OBJ_P(b))->handle;
    return same ? 0 : ZEND_UNCOMPARABLE;
}

void filter_startup(void)
{
    handlers = std_object_handlers;
    handlers.offset = offsetof(struct filter, object);
    handlers.free_obj = free_object;
    handlers.clone_obj = NULL;
    handlers.compare = compare;
    filter_class->create_object = create_object;
}

void filter_wrap(zval *result, struct handle *handle)
{
    zend_object *object = create_object(filter_class);
    filter_of(object)->handle = handle;
    handle->objects++;
    ZVAL_OBJ(result, object);
}

/* PDO::FETCH_CLASS and its like call even a private constructor. */
FILTER_METHOD(__construct)
{
    zend_throw_error(NULL, "A ShmBloom\\Filter comes from Filter::open() or Filter::create()");
}

FILTER_METHOD(open)
{
    zend_string *name;
    ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_STR(name)
    ZEND_PARSE_PARAMETERS_END();

    struct handle *handle = handle_get(name);
    if (handle)
        filter_wrap(return_value, handle);
}

FILTER_METHOD(name)
{
    ZEND_PARSE_PARAMETERS_NONE();
    RETURN_STRING(THIS_HANDLE->name);
}
