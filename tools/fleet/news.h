/* The channel on which Redis tells every host at once what it would otherwise learn at its next
 * exchange. A message that is lost only delays the news until then. */
#ifndef FLEET_NEWS_H
#define FLEET_NEWS_H

#include "fleet/store.h"

#include <shmbloom_replica.h>

struct news {
    uint64_t generation;
    int64_t floor;      /* it has risen to here; or 0, if there is a new entry */
    int64_t after;      /* the index of the entry before that one */
    struct entry entry; /* it has no bytes unless it is a short one of adds */
};

/* Connect a link that is down. From then on a message ends a sleep in news_await(). */
bool news_subscribe(struct link *link, const char *name, struct shmbloom_replica *replica);

/* Sleep until a waiter rings, or a message comes. */
void news_await(struct shmbloom_replica *replica, int64_t timeout_ms);

/* Pass each message that has come to `take`. True if any of those calls returned true. */
bool news_read(struct link *link, bool (*take)(void *context, const struct news *news),
               void *context);

/* False if the text is not one of our messages. */
bool news_parse(struct news *news, const char *text, size_t len);

#endif
