/* The words for errors and answers, so that the tool and every binding use the same. */
#include "shmbloom.h"

#include <errno.h>
#include <string.h>

static const struct {
    int error;
    const char *text;
} meanings[] = {
    {0, "success"},
    {-EACCES, "this user lacks permission to open the filter"},
    {-EBADMSG, "the snapshot is cut short or damaged"},
    {-EBUSY, "another rebuild, restore, merge, clear or drop of the filter is running"},
    {-ECANCELED, "the rebuild was interrupted"},
    {-EDOM, "so many keys collide in a 64-bit hash more often than the error rate allows"},
    {-EDQUOT, "the filter would pass its limit on bytes"},
    {-EEXIST, "a filter or another file has this name already"},
    {-EFBIG, "the segment would pass this process's limit on file size"},
    {-EIDRM, "the filter was deleted or replaced during the rebuild"},
    {-EINVAL, "a name, flag or option is not valid"},
    {-EKEYREJECTED, "the filter belongs to an unrelated user, who could make real keys \"absent\""},
    {-EL2NSYNC, "the source's time is in the future"},
    {-EMEDIUMTYPE, "the file of this name is not a shmbloom filter"},
    {-EMLINK, "the filter has too many layers"},
    {-ENODATA, "the filter is not loaded yet"},
    {-ENOENT, "there is no such filter"},
    {-ENOEXEC, "the file is not a shmbloom snapshot"},
    {-ENOLCK, "this process no longer holds the filter's rebuild lock"},
    {-ENOMSG, "the source has no keys"},
    {-ENOSPC, "/dev/shm, or the memory limit, has too little free space"},
    {-ENOTTY, "a window cannot be rebuilt, since no source knows when its keys were added"},
    {-ENOTUNIQ, "the filter exists with another kind, case folding, seed or journal size"},
    {-EOPNOTSUPP, "only a counting filter removes keys; to drop them from this one, rebuild it"},
    {-EPERM, "this user may not remove the filter or set that owner, group or mode"},
    {-EPIPE, "this host has left the filter's fleet, and takes no adds"},
    {-EPROTONOSUPPORT, "it has a newer format than this version of shmbloom reads"},
    {-ERANGE, "the source has far fewer keys than the previous source"},
    {-EREMOTE, "the filter is replicated, and its other hosts would keep their keys"},
    {-EROFS, "the filter is open read-only"},
    {-ESHUTDOWN, "the filter is disabled"},
    {-ESRCH, "there is no such owner or group"},
    {-ESTALE, "the source is too old to hold all of the filter's keys"},
    {-ETIME, "the filter is stale: this host may be behind the others"},
    {-ETIMEDOUT, "not every host has confirmed the adds in time"},
    {-EUCLEAN, "the filter's segment is damaged"},
    {-EXDEV, "the filters differ in kind, seed or layout, so they cannot be merged"},
};

const char *shmbloom_strerror(int error)
{
    for (size_t i = 0; i < sizeof meanings / sizeof meanings[0]; i++)
        if (meanings[i].error == error)
            return meanings[i].text;
    const char *text = error < 0 && error > -4096 ? strerrordesc_np(-error) : NULL;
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
