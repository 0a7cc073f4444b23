/* A hosts file, or a list of domains: the keys are the names, without addresses and comments. */
#ifndef INPUT_HOSTS_H
#define INPUT_HOSTS_H

#include "input/fields.h"
#include "input/lines.h"

/* Whether the line is an IP address and then at least one name. */
bool hosts_is_entry(struct shmbloom_key line);

/* NULL if there is no memory. */
struct parser *hosts_new(const struct destination *to);

#endif
