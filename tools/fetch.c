#include "fetch.h"

int fetch_info(const char *name, struct shmbloom_info *info)
{
    struct shmbloom *filter;
    int error = shmbloom_open(&filter, name, SHMBLOOM_READ_ONLY);
    if (!error)
        error = shmbloom_info(filter, info);
    shmbloom_close(filter);
    return error;
}

bool has_kept_layer(const struct shmbloom_info *info)
{
    return info->layers[info->layer_count - 1].kept;
}
