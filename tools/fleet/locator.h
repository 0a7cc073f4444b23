/* Finding the server that has a filter's keys: the one in the URL, the node to which a cluster
 * points, or the primary that most of the Sentinels name. */
#ifndef FLEET_LOCATOR_H
#define FLEET_LOCATOR_H

#include "common/job.h"
#include "fleet/link.h"

/* What a Sentinel has said. */
struct verdict {
    size_t sentinel;
    struct endpoint primary;
    int64_t asked_ms;
};

struct locator {
    struct address address;
    const struct fleet_options *options;
    size_t tries;
    /* Each Sentinel is asked by a job of its own, so that a dead one holds up nothing. */
    struct job watchers[ADDRESS_MOST_SERVERS];
    struct verdict verdicts[ADDRESS_MOST_SERVERS];
    int pipe[2];
};

/* It must stay where it is. False, with a message, if it cannot start. */
bool locator_open(struct locator *locator, const struct fleet_options *options, const char *url);
void locator_close(struct locator *locator);

/* Connect a link that is down, to the next server that is worth a try. */
bool locator_connect(struct locator *locator, struct link *link);

/* The latest time at which the link's server is known to have been the primary. A former primary
 * that is cut off goes on serving the hosts that are cut off with it; only Sentinels can tell. */
int64_t locator_vouched_ms(struct locator *locator, struct link *link);

#endif
