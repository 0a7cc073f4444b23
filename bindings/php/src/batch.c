/* The methods that take an array of keys and return an array of bools. No PHP code runs meanwhile,
 * so the keys are borrowed from the array. */
#include "endings.h"
#include "error.h"
#include "filter.h"
#include "key.h"

#define BATCH_KEYS 256

/* Stores a result for each key, and returns 0 or an error of the library. */
typedef int operation(struct handle *handle, const struct shmbloom_key *keys, size_t count,
                      uint8_t *results);

static int check_batch(struct handle *handle, const struct shmbloom_key *keys, size_t count,
                       uint8_t *answers)
{
    do
        shmbloom_check_many(handle->reader, keys, count, answers);
    while (handle_needs_review(handle, answers[0]) && handle_review(handle, answers[0]));
    return 0;
}

static int add_batch(struct handle *handle, const struct shmbloom_key *keys, size_t count,
                     uint8_t *is_new)
{
    return shmbloom_add_many(handle->writer, keys, count, is_new);
}

static bool accept_all(HashTable *values)
{
    zval *value;
    ZEND_HASH_FOREACH_VAL(values, value)
    {
        if (!key_accept_element(value))
            return false;
    }
    ZEND_HASH_FOREACH_END();
    return true;
}

/* For adds only: a check's keys come from clients, who must not be able to make it throw. */
static bool accept_endings(HashTable *values)
{
    struct endings endings = {0};
    zval *value;
    ZEND_HASH_FOREACH_VAL(values, value)
    {
        endings_count(&endings, value);
        if (!endings_may_be_lines(&endings))
            return true;
    }
    ZEND_HASH_FOREACH_END();
    return endings_accept(&endings, false);
}

static int operate_on_all(operation *operate, struct handle *handle, HashTable *values,
                          uint8_t *results)
{
    struct shmbloom_key keys[BATCH_KEYS];
    char space[BATCH_KEYS][SHMBLOOM_INT_KEY_BYTES];
    size_t count = 0;
    zval *value;
    ZEND_HASH_FOREACH_VAL(values, value)
    {
        keys[count] = key_of(value, space[count]);
        if (++count < BATCH_KEYS)
            continue;
        int error = operate(handle, keys, count, results);
        if (error)
            return error;
        results += count;
        count = 0;
    }
    ZEND_HASH_FOREACH_END();
    return count ? operate(handle, keys, count, results) : 0;
}

static void fill_list(HashTable *list, const uint8_t *results, uint32_t count)
{
    zend_hash_real_init_packed(list);
    ZEND_HASH_FILL_PACKED(list)
    {
        for (uint32_t i = 0; i < count; i++) {
            zval result = {0};
            ZVAL_BOOL(&result, results[i]);
            ZEND_HASH_FILL_ADD(&result);
        }
    }
    ZEND_HASH_FILL_END();
}

static void fill_keyed_as(HashTable *map, const uint8_t *results, HashTable *values)
{
    zend_ulong index;
    zend_string *label;
    ZEND_HASH_FOREACH_KEY(values, index, label)
    {
        zval result = {0};
        ZVAL_BOOL(&result, *results++);
        if (label)
            zend_hash_add_new(map, label, &result);
        else
            zend_hash_index_add_new(map, index, &result);
    }
    ZEND_HASH_FOREACH_END();
}

static void run(INTERNAL_FUNCTION_PARAMETERS, operation *operate)
{
    HashTable *values;
    ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_ARRAY_HT(values)
    ZEND_PARSE_PARAMETERS_END();

    /* All keys are vetted before any is added. Otherwise an error would leave keys added, and the
     * caller would never learn which of them were new. */
    if (!accept_all(values) || (operate == add_batch && !accept_endings(values)))
        return;
    uint32_t count = zend_hash_num_elements(values);
    uint8_t *results = ecalloc(count, 1);
    int error = operate_on_all(operate, THIS_HANDLE, values, results);
    if (error) {
        error_throw(THIS_HANDLE->name, error);
    } else {
        array_init_size(return_value, count);
        if (zend_array_is_list(values))
            fill_list(Z_ARR_P(return_value), results, count);
        else
            fill_keyed_as(Z_ARR_P(return_value), results, values);
    }
    efree(results);
}

FILTER_METHOD(mightContainMany)
{
    run(INTERNAL_FUNCTION_PARAM_PASSTHRU, check_batch);
}

FILTER_METHOD(addMany)
{
    run(INTERNAL_FUNCTION_PARAM_PASSTHRU, add_batch);
}
