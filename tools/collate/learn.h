/* Learning from a server how a text column compares its values. */
#ifndef COLLATE_LEARN_H
#define COLLATE_LEARN_H

#include "database/database.h"

/* Write the collation's file, for a type whose rule is SHMBLOOM_KEY_COLLATION. Texts that the
 * column calls equal are one key under it, and so may a few others be. The same type on the same
 * version of a server gives the same bytes. The descriptor is not closed.
 *
 * The problem is permanent if the collation cannot be matched safely. */
bool collation_learn(const struct backend *backend, struct connection *connection,
                     const struct column_type *type, int fd, struct problem *problem);

#endif
