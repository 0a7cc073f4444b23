/* Writing a filter's snapshot. */
#ifndef OPS_SAVE_H
#define OPS_SAVE_H

#include <stdbool.h>

struct save_request {
    const char *name;
    const char *path; /* or "-" for standard output */
    bool quiet;
};

/* Prints its outcome. */
bool ops_save(const struct save_request *request);

#endif
