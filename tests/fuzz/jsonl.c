/* The reader of JSON Lines must find in a line what jansson finds. */
#include "reading.h"

#include <jansson.h>

/* The string at a.b, or NULL if jansson finds none there or the path has two meanings. */
static const json_t *string_in(const json_t *object)
{
    const json_t *nested = json_object_get(json_object_get(object, "a"), "b");
    const json_t *dotted = json_object_get(object, "a.b");
    const json_t *value = nested ? nested : dotted;
    bool is_certain = !(nested && dotted) && !json_is_array(json_object_get(object, "a"));
    return is_certain && json_is_string(value) ? value : NULL;
}

void target_run(const uint8_t *data, size_t size)
{
    const char *text = (const char *)data;
    struct request request = {{{FORMAT_JSONL, .exact = true, .columns = {"a.b"}, 1}}};
    struct reading reading;
    reading_take(&reading, &request, text, size);
    json_t *object = json_loadb(text, size, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL);
    const json_t *string = string_in(object);
    if (string && size <= BATCH_LONGEST_KEY && !memchr(text, '\n', size) &&
        !memchr(text, '\r', size)) {
        struct list expected;
        list_open(&expected);
        list_put(&expected,
                 (struct shmbloom_key){json_string_value(string), json_string_length(string)});
        require(reading.accepted && list_equals(&reading.keys, &expected));
        list_close(&expected);
    }
    json_decref(object);
    reading_forget(&reading);

    request.options.format = (struct format){FORMAT_JSONL};
    reading_take(&reading, &request, text, size);
    reading_forget(&reading);
}

void target_make_seeds(void)
{
    SEED("{\"x\":[1,{\"b\":2}],\"a\":{\"c\":null,\"b\":\"plain\"},\"z\":true}");
    SEED("{ \"a.b\" : \"\\u00e9\\ud83c\\udf55\\n\\\"\" }");
    SEED("{\"\\u0061\":{\"b\":1.0e3}}\n{\"a\":{\"b\":{}}}\n");
    SEED("\"text\\t\"\n12\nnull\n");
}
