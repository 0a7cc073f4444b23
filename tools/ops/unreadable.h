/* Keys that a filter's rule cannot read, such as "abc" under `integer`. */
#ifndef OPS_UNREADABLE_H
#define OPS_UNREADABLE_H

#include "input/batch.h"

/* The index of the first of the batch's keys that the filter cannot read, or their count. */
size_t unreadable_find(struct shmbloom *filter, const struct batch *batch);

/* Name the key at this index, and its place in the input. Returns false. */
bool unreadable_explain(const char *name, const struct batch *batch, size_t index);

#endif
