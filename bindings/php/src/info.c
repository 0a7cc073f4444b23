/* Filter::info(): the same fields, in the same order, as `shmbloom info --json`, but for
 * `fleet`, which only the tool can read. */
#include "error.h"
#include "filter.h"

static void add_count(zval *array, const char *field, uint64_t count)
{
    add_assoc_long(array, field, count > ZEND_LONG_MAX ? ZEND_LONG_MAX : (zend_long)count);
}

static void add_seconds(zval *array, const char *field, uint64_t ms)
{
    add_assoc_double(array, field, (double)ms / 1000);
}

static void add_phrase(zval *array, const char *field, const char *phrase)
{
    if (phrase)
        add_assoc_string(array, field, phrase);
    else
        add_assoc_null(array, field);
}

static void add_window(zval *array, const struct shmbloom_info *info)
{
    zval window;
    ZVAL_NULL(&window);
    if (info->window_ms) {
        array_init(&window);
        add_seconds(&window, "seconds", info->window_ms);
        add_count(&window, "slices", info->slices);
        add_assoc_bool(&window, "refresh", !info->no_refresh);
    }
    add_assoc_zval(array, "window", &window);
}

static void add_answers(zval *array, const struct shmbloom_info *info)
{
    zval answers;
    array_init(&answers);
    for (enum shmbloom_answer answer = SHMBLOOM_ABSENT; answer <= SHMBLOOM_UNKNOWN; answer++)
        add_count(&answers, shmbloom_answer_name(answer), info->answers[answer]);
    add_assoc_zval(array, "answers", &answers);
    add_count(array, "reported_false_positives", info->false_positives);
}

static void add_missed(zval *last, struct shmbloom *filter, const struct shmbloom_info *info)
{
    char examples[SHMBLOOM_MISSED_EXAMPLES][SHMBLOOM_MISSED_EXAMPLE_BYTES];
    int count = info->missed_keys > 0 ? shmbloom_missed_examples(filter, examples) : 0;
    if (info->missed_keys < 0)
        add_assoc_null(last, "missed_keys");
    else
        add_count(last, "missed_keys", (uint64_t)info->missed_keys);
    zval list;
    array_init(&list);
    for (int i = 0; i < count; i++)
        add_next_index_string(&list, examples[i]);
    add_assoc_zval(last, "missed_examples", &list);
}

static void add_last_rebuild(zval *array, struct shmbloom *filter, const struct shmbloom_info *info)
{
    zval last;
    ZVAL_NULL(&last);
    if (info->rebuilds) {
        array_init(&last);
        add_seconds(&last, "age_seconds", info->last_rebuild.age_ms);
        add_seconds(&last, "took_seconds", info->last_rebuild.took_ms);
        add_count(&last, "keys", info->last_rebuild.keys);
        add_count(&last, "carried_adds", info->last_rebuild.carried_adds);
        add_missed(&last, filter, info);
    }
    add_assoc_zval(array, "last_rebuild", &last);
    add_phrase(array, "last_rebuild_error", info->last_attempt_problem);
}

static void append_layer(zval *layers, const struct shmbloom_layer_info *layer)
{
    zval array;
    array_init(&array);
    add_count(&array, "capacity", layer->capacity);
    add_count(&array, "count", layer->count);
    add_count(&array, "bytes", layer->bytes);
    add_count(&array, "lines_per_key", layer->lines_per_key);
    add_assoc_double(&array, "fill", layer->fill);
    add_assoc_double(&array, "estimated_error_rate", layer->estimated_error_rate);
    add_seconds(&array, "idle_seconds", layer->idle_ms);
    add_assoc_bool(&array, "kept", layer->kept);
    add_assoc_bool(&array, "expired", layer->expired);
    add_next_index_zval(layers, &array);
}

static void info_to_array(zval *array, const struct handle *handle,
                          const struct shmbloom_info *info)
{
    array_init(array);
    add_assoc_string(array, "name", handle->name);
    add_assoc_string(array, "kind", info->kind);
    add_assoc_string(array, "state", info->state);
    add_count(array, "epoch", info->epoch);
    add_count(array, "capacity", info->capacity);
    add_count(array, "count", info->count);
    add_assoc_double(array, "error_rate", info->error_rate);
    add_assoc_double(array, "estimated_error_rate", info->estimated_error_rate);
    add_assoc_bool(array, "over_capacity", info->over_capacity);
    add_phrase(array, "over_capacity_cause", info->over_capacity_cause);
    add_count(array, "filter_bytes", info->filter_bytes);
    add_count(array, "segment_bytes", info->segment_bytes);
    add_count(array, "spare_bytes", info->spare_bytes);
    if (info->max_bytes)
        add_count(array, "max_bytes", info->max_bytes);
    else
        add_assoc_null(array, "max_bytes");
    add_window(array, info);
    add_assoc_bool(array, "removes_ignored", info->removes_ignored_ms != 0);
    add_assoc_bool(array, "fold_case", info->fold_case);
    add_count(array, "journal_slots", info->journal_slots);
    if (info->journal_reach_ms < 0)
        add_assoc_null(array, "journal_reach_seconds");
    else
        add_seconds(array, "journal_reach_seconds", (uint64_t)info->journal_reach_ms);
    add_count(array, "uid", info->owner);
    add_count(array, "gid", info->group);
    add_assoc_str(array, "mode", zend_strpprintf(0, "%04o", info->mode));
    add_assoc_bool(array, "rebuilding", info->rebuilding);
    add_count(array, "rebuilds", info->rebuilds);
    add_last_rebuild(array, handle->reader, info);
    add_answers(array, info);
    add_count(array, "archive_bytes", info->archive_bytes);
    add_assoc_bool(array, "misses_a_writer", info->misses_a_writer);
    add_assoc_bool(array, "may_have_lost_adds", info->unsure_for_ms >= 0);
    add_phrase(array, "serve",
               !info->is_served       ? NULL
               : info->serve_is_alive ? "running"
                                      : "stopped");

    zval layers;
    array_init(&layers);
    for (uint32_t i = 0; i < info->layer_count; i++)
        append_layer(&layers, &info->layers[i]);
    add_assoc_zval(array, "layers", &layers);
}

FILTER_METHOD(info)
{
    ZEND_PARSE_PARAMETERS_NONE();
    struct handle *handle = THIS_HANDLE;
    struct shmbloom_info info;
    int error = shmbloom_info(handle->reader, &info);
    if (error && handle_settle_for_reading(handle))
        error = shmbloom_info(handle->reader, &info);
    if (error)
        error_throw(handle->name, error);
    else
        info_to_array(return_value, handle, &info);
}
