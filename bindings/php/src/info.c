/* Filter::info(): the fields of `shmbloom info --json`, but for `fleet`, which only the tool can
 * read. */
#include "error.h"
#include "filter.h"

static void make_value(zval *value, const struct shmbloom_field *field)
{
    switch (field->type) {
    case SHMBLOOM_FIELD_FLAG:
        ZVAL_BOOL(value, field->value.integer);
        break;
    case SHMBLOOM_FIELD_INTEGER:
        ZVAL_LONG(value, field->value.integer);
        break;
    case SHMBLOOM_FIELD_REAL:
        ZVAL_DOUBLE(value, field->value.real);
        break;
    case SHMBLOOM_FIELD_TEXT:
        ZVAL_STRING(value, field->value.text);
        break;
    case SHMBLOOM_FIELD_RECORD:
    case SHMBLOOM_FIELD_LIST:
        array_init(value);
        break;
    default:
        ZVAL_NULL(value);
    }
}

static void add_fields(zval *root, const struct shmbloom_field *fields, int count)
{
    zval *values = ecalloc((size_t)count, sizeof *values); /* borrowed from their parents */
    values[0] = *root;
    for (int i = 1; i < count; i++) {
        make_value(&values[i], &fields[i]);
        if (fields[i].name)
            add_assoc_zval(&values[fields[i].parent], fields[i].name, &values[i]);
        else
            add_next_index_zval(&values[fields[i].parent], &values[i]);
    }
    efree(values);
}

FILTER_METHOD(info)
{
    ZEND_PARSE_PARAMETERS_NONE();
    struct handle *handle = THIS_HANDLE;
    struct shmbloom_field *fields;
    int count = shmbloom_describe(handle->reader, SHMBLOOM_LIST_JSON, &fields, NULL);
    if (count < 0 && handle_settle_for_reading(handle))
        count = shmbloom_describe(handle->reader, SHMBLOOM_LIST_JSON, &fields, NULL);
    if (count < 0) {
        error_throw(handle->name, count);
        return;
    }
    array_init(return_value);
    add_assoc_string(return_value, "name", handle->name);
    add_fields(return_value, fields, count);
    shmbloom_fields_free(fields);
}
