#include "error.h"

#include <zend_exceptions.h>

const char *error_remedy(int error)
{
    switch (-error) {
    case EACCES:
        return " Give it the workers' group and mode 0660, and put this user in that group; or "
               "name it in shmbloom.preload and reload PHP-FPM.";
    case EDOM:
        return " Ask for a higher errorRate.";
    case EDQUOT:
        return " Pass a higher maxBytes.";
    case EL2NSYNC:
        return " Correct the clock, or asOf.";
    case EMLINK:
        return " Wait until the carry has passed, or pass a shorter carrySeconds.";
    case ENODATA:
    case ENOENT:
        return " Load it with rebuild() or `shmbloom rebuild`.";
    case ENOMSG:
        return " If it is meant to be empty, pass allowEmpty: true.";
    case ENOSPC:
        return " Enlarge it (in Docker: --shm-size, --memory), or ask for a higher errorRate.";
    case ENOTUNIQ:
        return " Leave out kind, foldCase, seed and journalSlots, or drop() it first.";
    case EPIPE:
        return " Start `shmbloom serve` to rejoin.";
    case ERANGE:
        return " If it is meant to shrink, pass a higher maxShrinkPercent.";
    case ESTALE:
        return " Use a newer source.";
    case ETIME:
    case ETIMEDOUT:
        return " See `shmbloom doctor`.";
    case EUCLEAN:
        return " Remove it with drop(), then rebuild it.";
    default:
        return "";
    }
}

static void throw_with(const char *name, int error, const char *figures)
{
    zend_throw_exception_ex(exception_class, -error, "%s: %s%s.%s", name, shmbloom_strerror(error),
                            figures, error_remedy(error));
}

void error_throw(const char *name, int error)
{
    throw_with(name, error, "");
}

void error_throw_rebuild(const char *name, int error, const struct shmbloom_rebuild_report *report)
{
    char figures[96] = "";
    if (error == -ERANGE)
        snprintf(figures, sizeof figures, " (%" PRIu64 " against %" PRIu64 ")", report->keys,
                 report->previous_keys);
    else if (error == -ENOSPC && report->needed_bytes)
        snprintf(figures, sizeof figures, " (%" PRIu64 " bytes needed, %" PRIu64 " free)",
                 report->needed_bytes, report->free_bytes);
    throw_with(name, error, figures);
}
