/* Writing a snapshot. */
#ifndef SHMBLOOM_SAVE_H
#define SHMBLOOM_SAVE_H

#include "shmbloom.h"

/* A snapshot of a filter that is not loaded is good only for merging. */
int save_to(struct shmbloom *filter, int fd, bool even_unloaded);

#endif
