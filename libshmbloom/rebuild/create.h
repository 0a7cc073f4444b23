/* Making a segment. It is built in a file with no name and then linked, so a creator that is killed
 * leaves nothing. */
#ifndef SHMBLOOM_CREATE_H
#define SHMBLOOM_CREATE_H

#include "key/rule.h"
#include "os/access.h"
#include "os/file.h"
#include "segment/format.h"

/* The options have passed option_validate(). The one layer is a starter layer if they say
 * `unloaded`; otherwise it is like `model` or, if that is NULL, of the asked capacity. */
int create_segment(const struct path *path, const struct shmbloom_options *options,
                   const struct key_rule *rule, const struct layer_spec *model);

/* An empty file in /dev/shm with no name, for file_link(). Returns its descriptor, or an error. */
int create_unnamed(const struct access *access);

/* What create_segment() allocates, with no model. */
uint64_t create_bytes(const struct shmbloom_options *options);

#endif
