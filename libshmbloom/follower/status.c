/* What others may learn and ask of a filter's follower. */
#include "handle/view.h"
#include "segment/admin.h"
#include "segment/following.h"
#include "segment/text.h"

#include <errno.h>
#include <stdio.h>

static const char *find_problem(const struct shmbloom_follow_info *info)
{
    if (!info->has_follower)
        return "no follower is running";
    return *info->problem ? NULL
                          : "its follower is behind the log, or the server is slow to answer";
}

static void describe(struct shmbloom_follow_info *info, const struct segment *segment)
{
    const struct following *following = &segment->header->following;
    const _Atomic uint64_t *counts = segment->header->counts;
    int64_t current_ms = atomic_load(&following->current_ms);
    *info = (struct shmbloom_follow_info){
        .has_follower = file_is_claimed(segment->file, CLAIM_FOLLOWER),
        .is_current = following_is_current(following),
        .lag_ms = current_ms ? (int64_t)clock_age_ms(current_ms) : -1,
        .staleness_ms = atomic_load(&following->staleness_ms),
        .confirm_timeout_ms = following_timeout_ms(following),
        .questions = atomic_load(&following->asked),
        .question_us = atomic_load(&following->question_us),
        .confirmations = atomic_load(&counts[COUNTED_CONFIRMATIONS]),
        .confirmation_us = atomic_load(&counts[COUNTED_CONFIRMATION_US]),
        .confirmation_timeouts = atomic_load(&counts[COUNTED_CONFIRMATION_TIMEOUTS]),
    };
    if (info->is_current)
        return;
    text_load(info->problem, following->problem, sizeof info->problem);
    const char *problem = find_problem(info);
    if (problem)
        snprintf(info->problem, sizeof info->problem, "%s", problem);
}

int shmbloom_follow_info(struct shmbloom *filter, struct shmbloom_follow_info *info)
{
    struct segment *segment;
    struct state state;
    uint64_t word;
    *info = (struct shmbloom_follow_info){0};
    int error = view_take_segment(filter, &segment);
    if (!error)
        error = state_read(segment, &state, &word);
    if (!error && (state.flags & STATE_FOLLOWED))
        describe(info, segment);
    segment_release(segment);
    return error;
}

int shmbloom_request_scan(struct shmbloom *filter)
{
    struct segment *segment = NULL;
    int error = filter->writable ? view_take_segment(filter, &segment) : -EROFS;
    if (!error && !file_is_claimed(segment->file, CLAIM_FOLLOWER))
        error = SHMBLOOM_E_NOT_FOLLOWING;
    if (!error)
        atomic_store(&segment->header->following.wants_scan, 1);
    segment_release(segment);
    return error;
}

static int unfollow_locked(struct admin *admin)
{
    struct state next = admin->state;
    if (!(next.flags & STATE_FOLLOWED))
        return 0;
    if (file_is_claimed(admin->segment->file, CLAIM_FOLLOWER))
        return -EBUSY;
    next.flags &= ~(uint32_t)(STATE_FOLLOWED | STATE_LOADED);
    next.history.lost_ms = clock_now_ms();
    return admin_publish(admin, &next);
}

int shmbloom_unfollow(struct shmbloom *filter)
{
    struct segment *segment = NULL;
    struct admin admin;
    int error = filter->writable ? view_take_segment(filter, &segment) : -EROFS;
    if (!error)
        error = admin_lock(&admin, segment, LOCK_REBUILD);
    segment_release(segment);
    if (error)
        return error;
    error = unfollow_locked(&admin);
    admin_unlock(&admin);
    return error;
}
