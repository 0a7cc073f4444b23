/* The filters that a listener's clients own. Each is looked after as if it had a section, in a
 * state folder of the listener's. This carries out the orders that listen/record.h describes. */
#ifndef SERVE_CLIENT_FILTERS_H
#define SERVE_CLIENT_FILTERS_H

#include "listen/record.h"
#include "serve/config.h"

/* Start with the first two, and the rest zero. */
struct client_filters {
    const struct section *section; /* the listener's */
    char folder[PATH_MAX];
    int lock;
    struct client_filter *first;
    uint64_t count;
    uint64_t room_bytes; /* by which each was last allowed to grow */
};

/* Bring back those that have a record. False once it has said why not. */
bool client_filters_start(struct client_filters *filters);

void client_filters_step(struct client_filters *filters);

/* Returns the answer for the listener. */
int client_filters_obey(struct client_filters *filters, const struct order *order);

/* As a service's stop. */
bool client_filters_stop(struct client_filters *filters, bool for_good);

#endif
