/* Changing who belongs to a fleet. Both calls ask the running `serve`, through the segment, and
 * print the outcome. A timeout of 0 is the default. */
#ifndef FLEET_MEMBERS_H
#define FLEET_MEMBERS_H

#include <stdbool.h>
#include <stdint.h>

bool members_evict(const char *name, const char *host, int64_t timeout_ms);

/* With no name, for every replicated filter. */
bool members_leave(const char *name, int64_t timeout_ms);

#endif
