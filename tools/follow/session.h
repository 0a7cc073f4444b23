/* Following one log for some filters, from its opening until it fails.
 *
 * One thread reads the log and adds its keys. The caller's thread scans each filter, and again when
 * that is due. A filter is *ready* once such a scan has been swapped in, and from then on it has a
 * thread that sleeps until a checker asks. That thread asks for the log's tip on behalf of all the
 * ready filters, waits until the reader has reached it, and answers. */
#ifndef FOLLOW_SESSION_H
#define FOLLOW_SESSION_H

#include "follow/followed.h"
#include "ops/column_rule.h"

#include <pthread.h>

/* What outlasts the sessions of a set of filters. The caller sets the first two and the mutex. */
struct sessions {
    const struct backend *backend;
    struct database_address address;
    pthread_mutex_t mutex; /* of the next two, and of a session's state */
    bool is_stopped;
    struct session *running;
    struct learnt_collation *learnt;
};

struct session_outcome {
    struct problem problem; /* its column is an index into the session's filters */
    bool was_ready;         /* some filter was */
    int64_t scanning_ms;    /* spent on making filters ready */
    int64_t lasted_ms;
};

/* Claim the filters once the log is open, and follow it. Those that have been claimed are in doubt
 * when this returns. */
struct session_outcome session_run(struct sessions *sessions, struct followed *const *filters,
                                   size_t count);

/* From any thread: end the running session, and make later ones end at once. */
void sessions_stop(struct sessions *sessions);

/* From any thread: whether a session is running in which every filter is ready. */
bool sessions_are_ready(struct sessions *sessions);

#endif
