/* The two things that are asked of the binlog: its tip, and its events. */
#ifndef MYSQL_STREAM_H
#define MYSQL_STREAM_H

#include "mysql/client.h"
#include "mysql/place.h"

struct tip {
    char file[512]; /* empty if the server has no binlog */
    struct place place;
    bool is_filtered;
    bool is_read_only;
};

/* In one round trip. Every commit that any connection can see ends at or before the tip. */
bool tip_ask(struct tip *tip, struct client *client, struct problem *problem);

/* A random ID for a reader, from the half of the range that people seldom give their replicas. */
uint32_t stream_random_id(void);

/* Ask for the events after the tip. The client is then good for nothing else. The server ends any
 * other stream that has the same ID. */
bool stream_start(struct client *client, const struct tip *tip, uint32_t id,
                  struct problem *problem);

/* Wait for an event, which lasts until the next call. An idle server sends heartbeats. */
bool stream_next(struct client *client, struct cursor *event, struct problem *problem);

#endif
