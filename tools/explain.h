/* The library's errors as messages with a remedy. */
#ifndef TOOL_EXPLAIN_H
#define TOOL_EXPLAIN_H

#include <shmbloom.h>

struct remedy {
    char text[384]; /* empty if there is none */
};

struct remedy explain_remedy(const char *name, int error);

/* Returns false. */
bool explain(const char *name, int error);

/* shmbloom_open(), or NULL and a message. */
struct shmbloom *explain_open(const char *name, unsigned flags);

/* For writing too, if that is allowed: then answers are counted, and a save frees the layers that
 * a rebuild has left to it. */
struct shmbloom *explain_open_to_read(const char *name, unsigned flags);

/* Warn if the filter holds too many keys for its error rate. */
void explain_if_overfull(struct shmbloom *filter, const char *name);

#endif
