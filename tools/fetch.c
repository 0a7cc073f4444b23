#include "fetch.h"

#include <errno.h>

int fetch_info(const char *name, struct shmbloom_info *info)
{
    struct shmbloom *filter;
    int error = shmbloom_open(&filter, name, SHMBLOOM_READ_ONLY);
    if (!error)
        error = shmbloom_info(filter, info);
    shmbloom_close(filter);
    return error;
}

bool last_attempt_failed(const struct shmbloom_info *info)
{
    return info->last_attempt_error &&
           !(info->last_attempt_error == -EINPROGRESS && info->rebuilding);
}

const char *last_attempt_problem(const struct shmbloom_info *info)
{
    if (info->last_attempt_error == -EINPROGRESS)
        return "it was killed in mid-rebuild";
    if (info->last_attempt_error == -ECANCELED)
        return "its source failed, or it was interrupted";
    return shmbloom_strerror(info->last_attempt_error);
}

bool has_kept_layer(const struct shmbloom_info *info)
{
    return info->layers[info->layer_count - 1].kept;
}
