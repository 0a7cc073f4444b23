#include "input/json_values.h"

#include "input/format.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistr.h>
#include <yajl/yajl_parse.h>

/* Paths lead no deeper than this, though lines may. */
#define MOST_DEPTH 64

/* What is left of each path; NULL for one that does not lead here. */
struct place {
    const char *rests[FORMAT_MOST_COLUMNS];
};

struct json_values {
    yajl_handle parser;
    struct sink *sink;
    size_t count;
    struct shmbloom_key line;
    struct json_value *found;
    size_t tops;       /* values that the line has outside any other */
    size_t depth;      /* of the objects and arrays that are open */
    size_t live_depth; /* of those, the objects that some path leads into */
    bool has_next;     /* a path leads to or into the next value, and `next` says which */
    struct place next; /* "" for a path that ends there, and ".b" for one that goes on */
    struct place objects[MOST_DEPTH]; /* the first is the line itself */
    const char *problem;
    char message[128];
};

static int fail(struct json_values *values, const char *problem)
{
    values->problem = problem;
    return false;
}

static int on_name(void *context, const unsigned char *name, size_t len)
{
    struct json_values *values = context;
    for (size_t i = 0; values->depth == values->live_depth && i < values->count; i++) {
        const char *rest = values->objects[values->depth - 1].rests[i];
        size_t same = 0;
        while (rest && same < len && rest[same] && (unsigned char)rest[same] == name[same])
            same++;
        bool leads_here = rest && same == len && (!rest[len] || rest[len] == '.');
        values->next.rests[i] = leads_here ? rest + len : NULL;
        values->has_next |= leads_here;
    }
    return true;
}

static bool keep(struct json_values *values, struct json_value *found, struct json_value value)
{
    bool is_in_line = (uintptr_t)value.text.data - (uintptr_t)values->line.data < values->line.len;
    if (value.sort == JSON_SORT_IN_LINE && !is_in_line) {
        value.sort = JSON_SORT_COPIED;
        if (u8_check(value.text.data, value.text.len))
            return fail(values, "the key is not Unicode text");
        if (!sink_copy(values->sink, &value.text))
            return fail(values, "out of memory");
    }
    *found = found->sort == JSON_SORT_MISSING ? value : (struct json_value){JSON_SORT_REPEATED};
    return true;
}

static int take_top(struct json_values *values, struct json_value value)
{
    if (values->tops++)
        return fail(values, "another value follows the first");
    if (!values->count)
        return keep(values, values->found, value);
    values->live_depth = 1;
    return value.sort == JSON_SORT_OBJECT || fail(values, "it has no fields");
}

static int take_wanted(struct json_values *values, struct json_value value)
{
    bool leads_into = false;
    values->has_next = false;
    for (size_t i = 0; i < values->count; i++) {
        const char *rest = values->next.rests[i];
        if (rest && (!*rest || value.sort == JSON_SORT_ARRAY) &&
            !keep(values, &values->found[i], value))
            return false;
        values->next.rests[i] = rest && *rest ? rest + 1 : NULL;
        leads_into |= rest && *rest;
    }
    if (!leads_into || value.sort != JSON_SORT_OBJECT)
        return true;
    if (values->live_depth == MOST_DEPTH)
        return fail(values, "the path is too deep");
    values->objects[values->live_depth++] = values->next;
    return true;
}

static int take(struct json_values *values, enum json_sort sort, const void *text, size_t len)
{
    struct json_value value = {sort, {text, len}};
    return values->has_next ? take_wanted(values, value) : values->depth || take_top(values, value);
}

static int on_null(void *values)
{
    return take(values, JSON_SORT_NULL, NULL, 0);
}

static int on_boolean(void *values, int is_true)
{
    const char *text = is_true ? "true" : "false";
    return take(values, JSON_SORT_IN_LINE, text, strlen(text));
}

static int on_number(void *values, const char *text, size_t len)
{
    return take(values, JSON_SORT_IN_LINE, text, len);
}

static int on_string(void *values, const unsigned char *text, size_t len)
{
    return take(values, JSON_SORT_IN_LINE, text, len);
}

static int open_nested(struct json_values *values, enum json_sort sort)
{
    int ok = take(values, sort, NULL, 0);
    values->depth++;
    return ok;
}

static int on_object(void *values)
{
    return open_nested(values, JSON_SORT_OBJECT);
}

static int on_array(void *values)
{
    return open_nested(values, JSON_SORT_ARRAY);
}

static int on_close(void *context)
{
    struct json_values *values = context;
    values->live_depth -= values->depth-- == values->live_depth;
    return true;
}

struct json_values *json_values_new(const char *const *paths, size_t count, struct sink *sink)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_name,
        .yajl_end_map = on_close,
        .yajl_start_array = on_array,
        .yajl_end_array = on_close,
    };
    struct json_values *values = calloc(1, sizeof *values);
    if (!values || !(values->parser = yajl_alloc(&callbacks, NULL, values))) {
        free(values);
        return NULL;
    }
    /* One parser takes all the lines, and the reader has checked their UTF-8. */
    yajl_config(values->parser, yajl_allow_multiple_values, 1);
    yajl_config(values->parser, yajl_dont_validate_strings, 1);
    values->sink = sink;
    values->count = count;
    memcpy(values->objects[0].rests, paths, count * sizeof *paths);
    return values;
}

void json_values_free(struct json_values *values)
{
    yajl_free(values->parser);
    free(values);
}

static const char *explain(struct json_values *values)
{
    unsigned char *error = values->problem ? NULL : yajl_get_error(values->parser, 0, NULL, 0);
    if (!error)
        return values->problem ? values->problem : "out of memory";
    size_t len = strlen((char *)error);
    while (len && strchr(".\n", error[len - 1]))
        len--;
    snprintf(values->message, sizeof values->message, "%.*s", (int)len, error);
    yajl_free_error(values->parser, error);
    return values->message;
}

const char *json_values_find(struct json_values *values, struct shmbloom_key line,
                             struct json_value *found)
{
    values->line = line;
    values->found = found;
    values->tops = 0;
    for (size_t i = 0; i == 0 || i < values->count; i++)
        found[i] = (struct json_value){JSON_SORT_MISSING};
    /* The line ending completes a number, and is an error within a string. */
    if (yajl_parse(values->parser, line.data, line.len) != yajl_status_ok ||
        yajl_parse(values->parser, (const unsigned char *)"\n", 1) != yajl_status_ok)
        return explain(values);
    return values->depth || !values->tops ? "it ends early" : NULL;
}
