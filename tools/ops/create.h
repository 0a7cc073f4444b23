/* Making an empty filter. */
#ifndef OPS_CREATE_H
#define OPS_CREATE_H

#include <shmbloom.h>

struct create_request {
    const char *name;
    struct shmbloom_options filter;
    const char *like; /* a filter that gives the kind, size, rate and seed; or NULL */
    bool if_missing;  /* one that exists will do, unless its kind or its owner is wrong */
    bool quiet;
};

/* Prints its outcome. */
bool ops_create(const struct create_request *request);

#endif
