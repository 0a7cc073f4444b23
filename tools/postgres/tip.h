/* Asking how far the stream must be read to have every row that can be seen now.
 *
 * A row becomes visible when its transaction ends, and so does a change of definition. While the
 * server's snapshot of running transactions is the same as at the last question, none has ended,
 * and the last answer stands. That is one cheap query, and the usual case under a flood of misses.
 *
 * Otherwise the fingerprints are compared, and the tip is the position at which the server inserts.
 * The flushed position would not do: with synchronous_commit off, which any session may set
 * unseen, a commit is visible before it is flushed. But only what is flushed is sent, and the last
 * records may stay unflushed for 15 seconds. So if no one else's commit flushes them soon, we have
 * it done, by logging an empty message. That changes no data. */
#ifndef POSTGRES_TIP_H
#define POSTGRES_TIP_H

#include "postgres/stream.h"

/* Set the first four members, and zero the rest. */
struct pg_tip {
    struct pg_connection *connection;
    struct pg_stream *stream;
    const struct pg_definition *definitions;
    size_t count;
    char server[64]; /* when it started, and whether it is a standby */
    bool is_standby;
    bool is_busy; /* a transaction had ended before the last question */
    char *snapshot;
    uint64_t position;
};

bool pg_tip_prepare(struct pg_tip *tip, struct problem *problem);
bool pg_tip_ask(struct pg_tip *tip, uint64_t *position, struct problem *problem);
void pg_tip_free(struct pg_tip *tip);

#endif
