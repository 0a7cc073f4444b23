/* Bringing back a segment that was deleted while this process had it open. Linux cannot give such a
 * file a name again, so it is copied into a new one.
 *
 * The state word is nudged first. Every add then either is complete in the old segment, or sees the
 * nudge, finds the segment deleted, and starts over by name. The copy has an identity of its own,
 * so that such an add writes all its bits again. */
#ifndef SHMBLOOM_REVIVE_H
#define SHMBLOOM_REVIVE_H

#include "segment/segment.h"

/* As shmbloom_replica_revive(). */
int revive(const struct segment *segment);

#endif
