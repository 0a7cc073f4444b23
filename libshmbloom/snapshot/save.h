/* Writing a snapshot. */
#ifndef SHMBLOOM_SAVE_H
#define SHMBLOOM_SAVE_H

#include "segment/segment.h"

/* A snapshot of a filter that is not loaded is good only for merging. */
int save_to(struct segment *segment, int fd, bool even_unloaded);

/* With `fingerprint`, -EEXIST unless the file is missing or is that snapshot. */
int save_to_file(struct segment *segment, const char *path, bool even_unloaded,
                 const uint64_t *fingerprint);

#endif
