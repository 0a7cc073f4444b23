/* A connection to Redis, through hiredis. */
#ifndef FLEET_LINK_H
#define FLEET_LINK_H

#include "fleet/address.h"
#include "options/options.h"

#include <hiredis.h>

struct link {
    const struct fleet_options *options;
    struct endpoint server;
    bool tls;
    int database;
    bool is_anonymous;     /* it does not log in */
    redisContext *context; /* NULL while it is down */
    char problem[256];     /* why */
};

/* A server that is silent for half a deadline counts as lost. */
bool link_open(struct link *link);
void link_close(struct link *link);

/* For a job: the same server, not connected. */
struct link link_copy(const struct link *link);

/* Allow each later call this long. */
bool link_allow(struct link *link, int64_t ms);

/* Note the problem and close. Returns false. */
bool link_fail(struct link *link, const char *problem);

/* As redisCommand(). NULL, with the link closed, for an error of any kind. */
redisReply *link_call(struct link *link, const char *format, ...);

/* The same for a command whose reply does not matter. */
bool link_run(struct link *link, const char *format, ...);

/* The next message of a subscription, if one has come. */
redisReply *link_poll(struct link *link);

#endif
