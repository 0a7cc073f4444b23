/* Finding values in a line of JSON, through simdjson, whose interface is C++. */
#ifndef INPUT_JSON_VALUES_H
#define INPUT_JSON_VALUES_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* This many bytes after a line must be readable. */
#define JSON_VALUES_MARGIN 64

enum json_sort {
    JSON_SORT_MISSING,
    JSON_SORT_NULL,
    JSON_SORT_LITERAL,   /* a number, true or false, as written; within the line */
    JSON_SORT_STRING,    /* within the line */
    JSON_SORT_UNESCAPED, /* a string, which lasts until the next call */
    JSON_SORT_OBJECT,
    JSON_SORT_ARRAY,
    JSON_SORT_REPEATED, /* its path is there twice */
};

struct json_value {
    enum json_sort sort;
    const char *text;
    size_t len;
};

struct json_values;

/* A path is names with dots between them; a name may hold dots itself. With no paths, the one value
 * to find is the whole line. NULL if there is no memory. */
struct json_values *json_values_new(const char *const *paths, size_t count);
void json_values_free(struct json_values *values);

/* Find each path's value. Returns NULL, or why the line is not JSON. */
const char *json_values_find(struct json_values *values, const char *line, size_t len,
                             struct json_value *found);

#ifdef __cplusplus
}
#endif

#endif
