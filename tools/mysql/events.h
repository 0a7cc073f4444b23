/* Turns the events of a binlog stream into keys and positions. It needs no connection. */
#ifndef MYSQL_EVENTS_H
#define MYSQL_EVENTS_H

#include "mysql/column.h"
#include "mysql/place.h"

struct event_source {
    const struct key_column *columns;
    size_t count;
    bool is_mariadb;
    struct place start;
};

struct decoder;

/* The reader gets text in its column's character set. NULL if there is no memory. */
struct decoder *decoder_new(struct event_source source, struct log_reader reader);
void decoder_free(struct decoder *decoder);

/* Take the next event. After a failure it may only be freed. */
bool decoder_take(struct decoder *decoder, struct cursor event, struct problem *problem);

#endif
