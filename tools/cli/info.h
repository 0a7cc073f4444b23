/* A filter's fields, for the commands that print them. */
#ifndef TOOL_INFO_H
#define TOOL_INFO_H

#include <shmbloom_tables.h>

/* shmbloom_describe() by the filter's name. It needs only read access. */
int info_fields(const char *name, enum shmbloom_listing listing, struct shmbloom_field **fields,
                struct shmbloom_info *info);

#endif
