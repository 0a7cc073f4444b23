#include "segment/stored_error.h"

#include "shmbloom.h"

#include <errno.h>

static const struct {
    int number;
    enum shmbloom_error error;
} of_format_1[] = {
    {EBADMSG, SHMBLOOM_E_BAD_SNAPSHOT},   {ECANCELED, SHMBLOOM_E_CANCELLED},
    {EDOM, SHMBLOOM_E_RATE_UNATTAINABLE}, {EDQUOT, SHMBLOOM_E_MAX_BYTES},
    {EFBIG, SHMBLOOM_E_FILE_SIZE_LIMIT},  {EINPROGRESS, SHMBLOOM_E_UNFINISHED},
    {EMLINK, SHMBLOOM_E_TOO_MANY_LAYERS}, {ENOLCK, SHMBLOOM_E_LOCK_LOST},
    {ENOMSG, SHMBLOOM_E_EMPTY_SOURCE},    {ENOTTY, SHMBLOOM_E_IS_WINDOW},
    {ENOTUNIQ, SHMBLOOM_E_CONFLICT},      {EPERM, SHMBLOOM_E_NOT_PERMITTED},
    {ERANGE, SHMBLOOM_E_SHORT_SOURCE},    {EREMOTE, SHMBLOOM_E_IS_REPLICATED},
    {ESTALE, SHMBLOOM_E_OLD_SOURCE},      {EUCLEAN, SHMBLOOM_E_DAMAGED},
};

int stored_error(int64_t stored)
{
    for (size_t i = 0; i < sizeof of_format_1 / sizeof of_format_1[0]; i++)
        if (stored == -of_format_1[i].number)
            return of_format_1[i].error;
    return (int)stored;
}
