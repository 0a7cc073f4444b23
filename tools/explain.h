/* The library's errors as messages with a remedy. */
#ifndef TOOL_EXPLAIN_H
#define TOOL_EXPLAIN_H

#include <shmbloom.h>

/* Returns false. */
bool explain(const char *name, int error);

/* shmbloom_open(), or NULL and a message. */
struct shmbloom *explain_open(const char *name, unsigned flags);

/* Warn if the filter holds too many keys for its error rate. */
void explain_if_overfull(struct shmbloom *filter, const char *name);

#endif
