/* The table of options, as the rest of this folder reads it. */
#ifndef SHMBLOOM_OPTIONS_TABLE_H
#define SHMBLOOM_OPTIONS_TABLE_H

#include "shmbloom_tables.h"

struct option_row {
    struct shmbloom_option option; /* first, so that its address is the row's */
    size_t offset;                 /* of the member in struct shmbloom_rebuild_options */
    size_t size;
    double least;
    double most;
    const char *limits; /* in words; made from the above for a count or a choice */
    int64_t chooses;    /* for a flag that is another spelling of a choice: what it stores */
};

static inline const struct option_row *option_row_of(const struct shmbloom_option *option)
{
    return (const struct option_row *)option;
}

/* NULL if the options go together. Otherwise why not, as a pattern for message_add_pattern(). */
const char *option_conflict(const struct shmbloom_options *options);

#endif
