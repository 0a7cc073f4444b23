/* The words for errors and answers, so that the tool and every binding use the same. */
#include "shmbloom.h"

#include <errno.h>
#include <string.h>

#define ERRNO_LIMIT 4096

static const struct {
    int error;
    const char *text;
} meanings[] = {
    {0, "success"},
    {-EACCES, "this user lacks permission to open the filter"},
    {SHMBLOOM_E_BAD_SNAPSHOT, "the snapshot is cut short or damaged"},
    {-EBUSY, "another rebuild, restore, merge, clear or drop of the filter is running"},
    {SHMBLOOM_E_CANCELLED, "the rebuild was interrupted"},
    {SHMBLOOM_E_RATE_UNATTAINABLE,
     "so many keys collide in a 64-bit hash more often than the error rate allows"},
    {SHMBLOOM_E_MAX_BYTES, "the filter would pass its limit on bytes"},
    {-EEXIST, "a filter or another file has this name already"},
    {SHMBLOOM_E_FILE_SIZE_LIMIT, "the segment would pass this process's limit on file size"},
    {SHMBLOOM_E_REPLACED, "the filter was deleted or replaced during the rebuild"},
    {-EINVAL, "a name, flag or option is not valid"},
    {SHMBLOOM_E_UNTRUSTED_OWNER,
     "the filter belongs to an unrelated user, who could make real keys \"absent\""},
    {SHMBLOOM_E_FUTURE_SOURCE, "the source's time is in the future"},
    {SHMBLOOM_E_NOT_A_FILTER, "the file of this name is not a shmbloom filter"},
    {SHMBLOOM_E_TOO_MANY_LAYERS, "the filter has too many layers"},
    {SHMBLOOM_E_NOT_LOADED, "the filter is not loaded yet"},
    {-ENOENT, "there is no such filter"},
    {SHMBLOOM_E_NOT_A_SNAPSHOT, "the file is not a shmbloom snapshot"},
    {SHMBLOOM_E_LOCK_LOST, "this process no longer holds the filter's rebuild lock"},
    {SHMBLOOM_E_EMPTY_SOURCE, "the source has no keys"},
    {-ENOMEM, "this process is out of memory"},
    {SHMBLOOM_E_OVERRUN, "the journal has overwritten adds that were not yet read"},
    {SHMBLOOM_E_UNFINISHED, "the rebuild is running, or was killed"},
    {-ENOSPC, "/dev/shm, or the memory limit, has too little free space"},
    {SHMBLOOM_E_IS_WINDOW,
     "a window cannot be rebuilt, since no source knows when its keys were added"},
    {SHMBLOOM_E_CONFLICT,
     "the filter exists with another kind, case folding, seed or journal size"},
    {SHMBLOOM_E_NOT_COUNTING,
     "only a counting filter removes keys; to drop them from this one, rebuild it"},
    {SHMBLOOM_E_NOT_PERMITTED,
     "this user may not remove the filter or set that owner, group or mode"},
    {SHMBLOOM_E_LEFT_FLEET, "this host has left the filter's fleet, and takes no adds"},
    {SHMBLOOM_E_NEWER_FORMAT, "it has a newer format than this version of shmbloom reads"},
    {SHMBLOOM_E_SHORT_SOURCE, "the source has far fewer keys than the previous source"},
    {SHMBLOOM_E_IS_REPLICATED,
     "the filter is replicated, and its other hosts would keep their keys"},
    {-EROFS, "the filter is open read-only"},
    {SHMBLOOM_E_DISABLED, "the filter is disabled"},
    {SHMBLOOM_E_NO_SUCH_USER, "there is no such owner or group"},
    {SHMBLOOM_E_OLD_SOURCE, "the source is too old to hold all of the filter's keys"},
    {SHMBLOOM_E_STALE, "the filter is stale: this host may be behind the others"},
    {-ETIMEDOUT, "not every host has confirmed the adds in time"},
    {SHMBLOOM_E_DAMAGED, "the filter's segment is damaged"},
    {SHMBLOOM_E_NOT_ALIKE, "the filters differ in kind, seed or layout, so they cannot be merged"},
};

int shmbloom_system_errno(int error)
{
    bool is_systems =
        error < SHMBLOOM_SYSTEM_ERROR(0) && error > SHMBLOOM_SYSTEM_ERROR(ERRNO_LIMIT);
    return is_systems ? SHMBLOOM_SYSTEM_ERROR(0) - error : 0;
}

const char *shmbloom_strerror(int error)
{
    for (size_t i = 0; i < sizeof meanings / sizeof meanings[0]; i++)
        if (meanings[i].error == error)
            return meanings[i].text;
    const char *text =
        shmbloom_system_errno(error) ? strerrordesc_np(shmbloom_system_errno(error)) : NULL;
    return text ? text : "unknown error";
}

const char *shmbloom_answer_name(enum shmbloom_answer answer)
{
    if (answer == SHMBLOOM_ABSENT)
        return "absent";
    return answer == SHMBLOOM_MAYBE ? "maybe" : "unknown";
}

const char *shmbloom_version(void)
{
    return SHMBLOOM_VERSION;
}
