/* Repeats a check in a thread of its own, so that no confirmation waits for it. */
#ifndef DATABASE_PATROL_H
#define DATABASE_PATROL_H

#include "database/database.h"

#define PATROL_EVERY_S 5

struct patrol;

/* The first check is after one period. The patrol ends when a check returns false. */
struct patrol *patrol_start(bool (*check)(void *context, struct problem *problem), void *context,
                            struct problem *problem);

/* From any thread: false, with its problem, once a check has failed. */
bool patrol_is_content(struct patrol *patrol, struct problem *problem);

/* Waits for a check that is running. It takes NULL too. */
void patrol_stop(struct patrol *patrol);

#endif
