/* Finding contractions: texts whose weights are not those of their characters, one after another.
 */
#ifndef COLLATE_PROBE_H
#define COLLATE_PROBE_H

#include "collate/lesson.h"

/* Coarsen the lesson until no contraction matters, and check that on random texts. */
bool probe_contractions(struct lesson *lesson);

#endif
