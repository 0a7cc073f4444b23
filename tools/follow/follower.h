/* The process that follows one database for some filters. */
#ifndef FOLLOW_FOLLOWER_H
#define FOLLOW_FOLLOWER_H

#include "options/options.h"

struct follower_request {
    const struct options *const *filters; /* all of one database */
    size_t count;
    /* End, and leave the filters as they are, if they cannot be followed until someone changes the
     * server or the options. Once one has answered, every problem is waited out all the same. */
    bool gives_up_at_start;
};

/* Whether the two may be in one request. */
bool follower_can_share(const struct options *a, const struct options *b);

/* Follow until SIGINT, SIGTERM, or a SIGHUP or SIGQUIT that is not ignored. Returns the exit
 * status, and the process must then end. */
int follower_run(const struct follower_request *request);

#endif
