#include "error.h"

#include <zend_exceptions.h>

static void throw_with(const char *name, int error, const char *figures)
{
    struct shmbloom_message remedy = shmbloom_remedy(error, name, SHMBLOOM_SPELL_PHP);
    zend_throw_exception_ex(exception_class, -error, "%s: %s%s.%s%s", name,
                            shmbloom_strerror(error), figures, *remedy.text ? " " : "",
                            remedy.text);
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
