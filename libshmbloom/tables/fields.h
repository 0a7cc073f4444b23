/* The table of what `info` tells, as describe.c reads it. */
#ifndef SHMBLOOM_TABLES_FIELDS_H
#define SHMBLOOM_TABLES_FIELDS_H

#include "shmbloom_tables.h"

/* What the rows of `filter_fields` describe. Their functions are given a pointer to its `info`. */
struct description {
    struct shmbloom_info info;
    struct shmbloom_follow_info following;
};

enum field_source {
    FROM_FUNCTION,
    FROM_BOOL,
    FROM_INT32,
    FROM_UINT32,
    FROM_INT64,
    FROM_UINT64,
    FROM_DOUBLE,
    FROM_STRING,
    FROM_RECORD,   /* holds the rows whose names start with its own and a dot */
    FROM_LAYERS,   /* a list of records, each with the rows of `layer_fields` */
    FROM_EXAMPLES, /* a list of what shmbloom_missed_examples() gives */
};

/* How JSON and the metrics show a number. The listing of members shows it as it is. */
enum field_unit {
    AS_IT_IS,
    MS_AS_SECONDS,
    US_AS_SECONDS,
    AS_OCTAL_TEXT,
};

struct field_row {
    const char *member; /* these three: its name in each listing, or NULL to leave it out */
    const char *json;
    const char *metric;
    const char *help; /* for the metric */
    enum field_source source;
    enum field_unit unit;
    size_t offset;
    struct shmbloom_field (*compute)(const struct shmbloom_info *info);
    /* If this says no, the field is null; but a plain member is still listed as it is. */
    bool (*is_known)(const struct shmbloom_info *info);
};

/* Each ends with a row that has no name. */
extern const struct field_row filter_fields[];
extern const struct field_row layer_fields[];

static inline struct shmbloom_field field_flag(bool flag)
{
    return (struct shmbloom_field){.type = SHMBLOOM_FIELD_FLAG, .value = {flag, flag}};
}

static inline struct shmbloom_field field_real(double real)
{
    return (struct shmbloom_field){.type = SHMBLOOM_FIELD_REAL, .value.real = real};
}

static inline struct shmbloom_field field_text(const char *text)
{
    return (struct shmbloom_field){.type = text ? SHMBLOOM_FIELD_TEXT : SHMBLOOM_FIELD_NULL,
                                   .value.text = text};
}

#endif
