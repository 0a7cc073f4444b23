#include "error.h"

#include <zend_exceptions.h>

const char *error_remedy(int error)
{
    switch (error) {
    case -EACCES:
        return " Give it the workers' group and mode 0660, and put this user in that group; or "
               "name it in shmbloom.preload and reload PHP-FPM.";
    case SHMBLOOM_E_RATE_UNATTAINABLE:
        return " Ask for a higher errorRate.";
    case SHMBLOOM_E_MAX_BYTES:
        return " Pass a higher maxBytes.";
    case SHMBLOOM_E_FUTURE_SOURCE:
        return " Correct the clock, or asOf.";
    case SHMBLOOM_E_TOO_MANY_LAYERS:
        return " Wait until the carry has passed, or pass a shorter carrySeconds.";
    case SHMBLOOM_E_NOT_LOADED:
    case -ENOENT:
        return " Load it with rebuild() or `shmbloom rebuild`.";
    case SHMBLOOM_E_EMPTY_SOURCE:
        return " If it is meant to be empty, pass allowEmpty: true.";
    case -ENOSPC:
        return " Enlarge it (in Docker: --shm-size, --memory), or ask for a higher errorRate.";
    case SHMBLOOM_E_CONFLICT:
        return " Leave out kind, foldCase, seed and journalSlots, or drop() it first.";
    case SHMBLOOM_E_LEFT_FLEET:
        return " Start `shmbloom serve` to rejoin.";
    case SHMBLOOM_E_SHORT_SOURCE:
        return " If it is meant to shrink, pass a higher maxShrinkPercent.";
    case SHMBLOOM_E_OLD_SOURCE:
        return " Use a newer source.";
    case SHMBLOOM_E_STALE:
    case -ETIMEDOUT:
        return " See `shmbloom doctor`.";
    case SHMBLOOM_E_DAMAGED:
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
    if (error == SHMBLOOM_E_SHORT_SOURCE)
        snprintf(figures, sizeof figures, " (%" PRIu64 " against %" PRIu64 ")", report->keys,
                 report->previous_keys);
    else if (error == -ENOSPC && report->needed_bytes)
        snprintf(figures, sizeof figures, " (%" PRIu64 " bytes needed, %" PRIu64 " free)",
                 report->needed_bytes, report->free_bytes);
    throw_with(name, error, figures);
}
