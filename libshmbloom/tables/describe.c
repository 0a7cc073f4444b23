/* shmbloom_describe(): a struct shmbloom_info as a tree of fields, by the rows of fields.c. */
#include "tables/fields.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OCTAL_BYTES 16

struct tree {
    struct shmbloom *filter;
    const struct shmbloom_info *info;
    enum shmbloom_listing listing;
    struct shmbloom_field *fields;
    uint32_t count;
    char *free_text; /* room after the fields, for texts that are not static */
};

static bool is_row(const struct field_row *row)
{
    return row->member || row->json || row->metric;
}

static size_t count_rows(const struct field_row *rows)
{
    size_t count = 0;
    while (is_row(&rows[count]))
        count++;
    return count;
}

static const char *name_in(const struct field_row *row, enum shmbloom_listing listing)
{
    if (listing == SHMBLOOM_LIST_MEMBERS)
        return row->member;
    return listing == SHMBLOOM_LIST_JSON ? row->json : row->metric;
}

static struct shmbloom_field signed_field(int64_t number)
{
    return (struct shmbloom_field){.type = SHMBLOOM_FIELD_INTEGER,
                                   .value = {number, (double)number}};
}

/* A damaged count must not turn negative. */
static struct shmbloom_field unsigned_field(uint64_t number)
{
    struct shmbloom_field field = signed_field(number > INT64_MAX ? INT64_MAX : (int64_t)number);
    field.value.real = (double)number;
    return field;
}

static struct shmbloom_field read_row(const struct field_row *row, const void *record,
                                      const struct shmbloom_info *info)
{
    const void *member = (const char *)record + row->offset;
    switch (row->source) {
    case FROM_FUNCTION:
        return row->compute(info);
    case FROM_BOOL:
        return field_flag(*(const bool *)member);
    case FROM_INT32:
        return signed_field(*(const int32_t *)member);
    case FROM_UINT32:
        return signed_field(*(const uint32_t *)member);
    case FROM_INT64:
        return signed_field(*(const int64_t *)member);
    case FROM_UINT64:
        return unsigned_field(*(const uint64_t *)member);
    case FROM_DOUBLE:
        return field_real(*(const double *)member);
    case FROM_STRING:
        return field_text(*(const char *const *)member);
    case FROM_RECORD:
        return (struct shmbloom_field){.type = SHMBLOOM_FIELD_RECORD};
    default:
        return (struct shmbloom_field){.type = SHMBLOOM_FIELD_LIST};
    }
}

static struct shmbloom_field kept_text(struct tree *tree, const char *text)
{
    char *copy = tree->free_text;
    tree->free_text = stpcpy(copy, text) + 1;
    return field_text(copy);
}

static struct shmbloom_field value_of(struct tree *tree, const struct field_row *row,
                                      const void *record)
{
    struct shmbloom_field field = read_row(row, record, tree->info);
    if (tree->listing == SHMBLOOM_LIST_MEMBERS && row->source != FROM_RECORD)
        return field;
    if (row->is_known && !row->is_known(tree->info))
        return (struct shmbloom_field){.type = SHMBLOOM_FIELD_NULL};
    if (row->unit == AS_OCTAL_TEXT) {
        char octal[OCTAL_BYTES];
        snprintf(octal, sizeof octal, "%04o", (unsigned)field.value.integer);
        return kept_text(tree, octal);
    }
    if (row->unit == US_AS_SECONDS)
        return field_real(field.value.real / 1e6);
    return row->unit == MS_AS_SECONDS ? field_real(field.value.real / 1000) : field;
}

static uint32_t append(struct tree *tree, uint32_t parent, struct shmbloom_field field)
{
    field.parent = parent;
    tree->fields[tree->count] = field;
    return tree->count++;
}

/* For a name such as "window.slices", move `parent` to the record "window" and return "slices".
 * Returns NULL if that record is null. */
static const char *enter_record(const struct tree *tree, uint32_t *parent, const char *name)
{
    size_t len = strcspn(name, ".");
    if (!name[len])
        return name;
    for (uint32_t i = *parent + 1; i < tree->count; i++) {
        const struct shmbloom_field *field = &tree->fields[i];
        if (field->type == SHMBLOOM_FIELD_RECORD && field->parent == *parent &&
            strncmp(field->name, name, len) == 0 && !field->name[len]) {
            *parent = i;
            return name + len + 1;
        }
    }
    return NULL;
}

/* Returns the field's index, or 0 if this listing leaves it out. */
static uint32_t append_row(struct tree *tree, uint32_t parent, const struct field_row *row,
                           const void *record)
{
    const char *name = name_in(row, tree->listing);
    if (!name || !(name = enter_record(tree, &parent, name)))
        return 0;
    struct shmbloom_field field = value_of(tree, row, record);
    field.name = name;
    field.help = tree->listing == SHMBLOOM_LIST_METRICS ? row->help : NULL;
    return append(tree, parent, field);
}

static void append_layers(struct tree *tree, uint32_t list)
{
    for (uint32_t i = 0; i < tree->info->layer_count; i++) {
        uint32_t layer = append(tree, list, (struct shmbloom_field){.type = SHMBLOOM_FIELD_RECORD});
        for (const struct field_row *row = layer_fields; is_row(row); row++)
            append_row(tree, layer, row, &tree->info->layers[i]);
    }
}

static void append_examples(struct tree *tree, uint32_t list)
{
    char examples[SHMBLOOM_MISSED_EXAMPLES][SHMBLOOM_MISSED_EXAMPLE_BYTES];
    int count = tree->info->missed_keys > 0 ? shmbloom_missed_examples(tree->filter, examples) : 0;
    for (int i = 0; i < count; i++)
        append(tree, list, kept_text(tree, examples[i]));
}

/* The fields are followed by a copy of the description, since some texts lie within it. */
static int allocate(struct tree *tree, const struct shmbloom_follow_info *following)
{
    size_t most_fields = 1 + count_rows(filter_fields) + SHMBLOOM_MISSED_EXAMPLES +
                         tree->info->layer_count * (1 + count_rows(layer_fields));
    tree->fields =
        malloc(most_fields * (sizeof *tree->fields + OCTAL_BYTES) + sizeof(struct description) +
               SHMBLOOM_MISSED_EXAMPLES * SHMBLOOM_MISSED_EXAMPLE_BYTES);
    if (!tree->fields)
        return -ENOMEM;
    struct description *copy = (struct description *)(tree->fields + most_fields);
    *copy = (struct description){*tree->info, *following};
    /* Any further lines are a remedy, which is for `doctor`. */
    copy->following.problem[strcspn(following->problem, "\n")] = '\0';
    tree->info = &copy->info;
    tree->free_text = (char *)(copy + 1);
    return 0;
}

int shmbloom_describe(struct shmbloom *filter, enum shmbloom_listing listing,
                      struct shmbloom_field **fields, struct shmbloom_info *info)
{
    struct shmbloom_info own_info;
    info = info ? info : &own_info;
    struct tree tree = {filter, info, listing};
    *fields = NULL;
    int error = listing > SHMBLOOM_LIST_METRICS ? -EINVAL : shmbloom_info(filter, info);
    struct shmbloom_follow_info following = {0};
    if (!error && info->is_followed)
        error = shmbloom_follow_info(filter, &following);
    if (!error)
        error = allocate(&tree, &following);
    if (error)
        return error;
    append(&tree, 0, (struct shmbloom_field){.type = SHMBLOOM_FIELD_RECORD});
    for (const struct field_row *row = filter_fields; is_row(row); row++) {
        uint32_t index = append_row(&tree, 0, row, tree.info);
        if (index && row->source == FROM_LAYERS)
            append_layers(&tree, index);
        else if (index && row->source == FROM_EXAMPLES)
            append_examples(&tree, index);
    }
    *fields = tree.fields;
    return (int)tree.count;
}

void shmbloom_fields_free(struct shmbloom_field *fields)
{
    free(fields);
}
