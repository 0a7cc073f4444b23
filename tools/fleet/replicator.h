/* The job that replicates one filter for as long as `serve` runs. fleet.h says how. */
#ifndef FLEET_REPLICATOR_H
#define FLEET_REPLICATOR_H

#include "options/options.h"

struct replicator_request {
    const struct options *section;
    bool makes_disabled; /* if it has to make the filter */
};

/* Given such a request. It makes the filter if it is missing, and ends if that is deleted. */
int replicator_run(const void *request);

#endif
