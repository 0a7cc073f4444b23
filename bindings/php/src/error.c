#include "error.h"

#include <zend_exceptions.h>
#include <zend_smart_str.h>

#define SHOWN_KEY_BYTES 64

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

void error_throw_for_key(const char *name, int error, struct shmbloom_key key)
{
    smart_str shown = {0};
    if (error == SHMBLOOM_E_BAD_KEY) {
        smart_str_appends(&shown, " \"");
        smart_str_append_escaped(&shown, key.data, MIN(key.len, SHOWN_KEY_BYTES));
        smart_str_appends(&shown, key.len > SHOWN_KEY_BYTES ? "...\"" : "\"");
        smart_str_0(&shown);
    }
    throw_with(name, error, shown.s ? ZSTR_VAL(shown.s) : "");
    smart_str_free(&shown);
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
