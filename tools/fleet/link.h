/* A connection to Redis, through hiredis. */
#ifndef FLEET_LINK_H
#define FLEET_LINK_H

#include "options/options.h"

#include <hiredis.h>

struct link {
    const struct options *options;
    redisContext *context; /* NULL while it is down */
    char problem[256];     /* why */
};

/* Whether the URL is one that link_open() understands. */
bool link_url_is_valid(const char *url);

bool link_open(struct link *link);
void link_close(struct link *link);

/* Note the problem and close. Returns false. */
bool link_fail(struct link *link, const char *problem);

/* As redisCommand(). NULL, with the link closed, for an error of any kind. */
redisReply *link_call(struct link *link, const char *format, ...);

/* The same for a command whose reply does not matter. */
bool link_run(struct link *link, const char *format, ...);

/* Send a command without waiting, and then take its reply if that has come. */
bool link_send(struct link *link, const char *format, ...);
redisReply *link_poll(struct link *link, int timeout_ms);

#endif
