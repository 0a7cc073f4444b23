/* Disabling and enabling: one bit of the state word, so that it needs no lock. */
#include "handle/view.h"

#include <errno.h>

static int set_disabled(struct shmbloom *filter, bool disabled)
{
    struct segment *segment;
    int error = filter->writable ? view_take_segment(filter, &segment) : -EROFS;
    if (error)
        return error;
    if (disabled)
        atomic_fetch_or(&segment->header->state_word, WORD_DISABLED);
    else
        atomic_fetch_and(&segment->header->state_word, ~WORD_DISABLED);
    segment_release(segment);
    return 0;
}

int shmbloom_disable(struct shmbloom *filter)
{
    return set_disabled(filter, true);
}

int shmbloom_enable(struct shmbloom *filter)
{
    return set_disabled(filter, false);
}
