/* Finding values in lines of JSON, through yajl. */
#ifndef INPUT_JSON_VALUES_H
#define INPUT_JSON_VALUES_H

#include "input/batch.h"

enum json_sort {
    JSON_SORT_MISSING,
    JSON_SORT_NULL,
    JSON_SORT_IN_LINE, /* a string, or a number as it is written */
    JSON_SORT_COPIED,  /* the same in the sink's memory; a string has lost its escapes */
    JSON_SORT_OBJECT,
    JSON_SORT_ARRAY,
    JSON_SORT_REPEATED, /* its path is there twice */
};

struct json_value {
    enum json_sort sort;
    struct shmbloom_key text;
};

struct json_values;

/* A path is names with dots between them; a name may hold dots itself. With no paths, the one value
 * to find is the whole line. NULL if there is no memory. */
struct json_values *json_values_new(const char *const *paths, size_t count, struct sink *sink);
void json_values_free(struct json_values *values);

/* Find each path's value. Returns NULL; or what is wrong with the line, and then takes no more. */
const char *json_values_find(struct json_values *values, struct shmbloom_key line,
                             struct json_value *found);

#endif
