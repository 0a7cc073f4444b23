/* Growing and rotating, which workers do in passing. There are two steps. To *prepare* is to take
 * the admin lock if it is free, drop expired slices, and publish a spare. To *open* the spare takes
 * no lock. A window prepares as soon as it has opened, so that its next rotation cannot fail; a
 * growing filter first does when it is full, so that one that never grows pays nothing.
 *
 * A worker killed here leaves an unlisted layer, which the next holder of the lock punches, or a
 * spare, which the next add opens. If neither step works, adds go on into the present layer. */
#ifndef SHMBLOOM_MAINTAIN_H
#define SHMBLOOM_MAINTAIN_H

#include "shmbloom.h"

/* Do what is due. Never call this between view_enter() and view_leave(). */
void maintain_if_due(struct shmbloom *filter);

#endif
