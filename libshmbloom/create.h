/* Making a segment. It is built in a file with no name and then linked, so a creator that is killed
 * leaves nothing. */
#ifndef SHMBLOOM_CREATE_H
#define SHMBLOOM_CREATE_H

#include "file.h"

/* A loaded segment has an empty layer of the asked capacity; an unloaded one, a starter layer.
 * The options have passed recipe_validate(). */
int create_segment(const struct path *path, const struct shmbloom_options *options, bool loaded);

/* What create_segment() allocates. */
uint64_t create_bytes(const struct shmbloom_options *options, bool loaded);

#endif
