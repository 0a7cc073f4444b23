#include "handle.h"

#include "error.h"
#include "notice.h"
#include "preload.h"

/* Names may be made per tenant or per day, and each handle holds a descriptor. */
#define MOST_IDLE_HANDLES 256

static void destroy(zval *entry)
{
    struct handle *handle = Z_PTR_P(entry);
    if (handle->reader != handle->writer)
        shmbloom_close(handle->reader);
    if (!handle->preloaded)
        shmbloom_close(handle->writer);
    pefree(handle, true);
}

void handle_table_init(HashTable *handles)
{
    zend_hash_init(handles, 0, NULL, destroy, true);
}

static int remove_if_idle(zval *entry, void *excess)
{
    const struct handle *handle = Z_PTR_P(entry);
    if (handle->objects)
        return ZEND_HASH_APPLY_KEEP;
    return ZEND_HASH_APPLY_REMOVE | (--*(uint32_t *)excess ? 0 : ZEND_HASH_APPLY_STOP);
}

/* Close handles that no object uses, oldest first. */
static void make_room(HashTable *handles)
{
    if (zend_hash_num_elements(handles) < MOST_IDLE_HANDLES)
        return;
    uint32_t excess = zend_hash_num_elements(handles) - MOST_IDLE_HANDLES + 1;
    zend_hash_apply_with_argument(handles, remove_if_idle, &excess);
}

static zend_never_inline struct handle *attach(HashTable *handles, zend_string *name)
{
    if (strlen(ZSTR_VAL(name)) != ZSTR_LEN(name) || !shmbloom_name_is_valid(ZSTR_VAL(name))) {
        zend_argument_value_error(1, "must be %s", shmbloom_name_rule());
        return NULL;
    }
    make_room(handles);
    struct handle handle = {.writer = zend_hash_find_ptr(preload_table(), name)};
    handle.preloaded = handle.writer != NULL;
    int error = handle.preloaded
                    ? 0
                    : shmbloom_open(&handle.writer, ZSTR_VAL(name), SHMBLOOM_MAY_BE_MISSING);
    if (error) {
        error_throw(ZSTR_VAL(name), error);
        return NULL;
    }
    handle.reader = handle.writer;
    memcpy(handle.name, ZSTR_VAL(name), ZSTR_LEN(name) + 1);
    return zend_hash_str_add_new_mem(handles, ZSTR_VAL(name), ZSTR_LEN(name), &handle,
                                     sizeof handle);
}

struct handle *handle_get(zend_string *name)
{
    HashTable *handles = &SHMBLOOM_G(handles);
    struct handle *handle = zend_hash_find_ptr(handles, name);
    return EXPECTED(handle) ? handle : attach(handles, name);
}

void handle_refresh(struct handle *handle)
{
    shmbloom_refresh(handle->reader);
}

bool handle_settle_for_reading(struct handle *handle)
{
    struct shmbloom *reader;
    if (handle->reader != handle->writer || shmbloom_status(handle->writer, NULL) != -EACCES ||
        shmbloom_open(&reader, handle->name, SHMBLOOM_READ_ONLY | SHMBLOOM_MAY_BE_MISSING) != 0)
        return false;
    handle->reader = reader;
    return true;
}

bool handle_review(struct handle *handle, enum shmbloom_answer answer)
{
    handle->answering =
        answer != SHMBLOOM_UNKNOWN && notice_answering(handle->name, handle->reader);
    if (answer != SHMBLOOM_UNKNOWN)
        return false;
    if (handle_settle_for_reading(handle))
        return true;
    notice_unknown(handle->name, handle->reader);
    return false;
}
