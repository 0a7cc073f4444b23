/* Removing a filter: publish "dropped", so that every handle knows at once, and then unlink. A
 * dropper that is killed between the two leaves a file that counts as missing, and that the next
 * drop or create removes. */
#ifndef SHMBLOOM_DROP_H
#define SHMBLOOM_DROP_H

#include "segment/admin.h"

/* Drop the locked filter unless it has taken an add. */
void drop_if_unused(struct admin *admin);

/* Make the name free if it holds only a dropped filter. @return 0 or -EEXIST. */
int drop_vacate(const struct path *path);

#endif
