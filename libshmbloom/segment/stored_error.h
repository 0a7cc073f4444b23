/* Reading an error from a segment's header. */
#ifndef SHMBLOOM_STORED_ERROR_H
#define SHMBLOOM_STORED_ERROR_H

#include <stdint.h>

/* A segment of format 1 may hold an errno in place of one of the library's own codes. */
int stored_error(int64_t stored);

#endif
