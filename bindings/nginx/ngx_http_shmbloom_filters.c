/* Opening the filters, and a timer in each worker that logs when one changes state. Answers do not
 * depend on the timer, since the library follows a filter by itself. It is there so that requests
 * need not log, and so that an idle worker frees the memory of a filter that was deleted. */
#include "ngx_http_shmbloom_filters.h"

#include "ngx_http_shmbloom_counts.h"
#include "ngx_http_shmbloom_module.h"

#include <ngx_event.h>
#include <shmbloom_tables.h>

#define WATCH_PERIOD_MS 500

struct filter {
    const char *name;
    struct shmbloom *handle;
    struct ngx_http_shmbloom_counts *counts;
    int status; /* these two: as last logged */
    uint64_t identity;
};

static void close_filters(void *data)
{
    const ngx_array_t *filters = data;
    struct filter *all = filters->elts;
    for (ngx_uint_t i = 0; i < filters->nelts; i++)
        shmbloom_close(all[i].handle);
}

ngx_int_t ngx_http_shmbloom_init_filters(ngx_conf_t *cf, ngx_array_t *filters)
{
    ngx_pool_cleanup_t *cleanup = ngx_pool_cleanup_add(cf->pool, 0);
    if (!cleanup || ngx_array_init(filters, cf->pool, 1, sizeof(struct filter)) != NGX_OK)
        return NGX_ERROR;
    cleanup->handler = close_filters;
    cleanup->data = filters;
    return NGX_OK;
}

/* A filter that is behind its database still answers hits, and the error's own text says so. */
static const char *consequence(int status)
{
    return status == SHMBLOOM_E_NOT_FOLLOWING ? "" : "; answering \"unknown\"";
}

static struct shmbloom *attach(ngx_conf_t *cf, struct filter *filter)
{
    int error = shmbloom_open(&filter->handle, filter->name,
                              SHMBLOOM_READ_ONLY | SHMBLOOM_MAY_BE_MISSING | SHMBLOOM_NO_WAIT);
    if (error) {
        ngx_conf_log_error(NGX_LOG_EMERG, cf, 0, "shmbloom: %s: %s", filter->name,
                           shmbloom_strerror(error));
        return NULL;
    }
    filter->status = shmbloom_status(filter->handle, &filter->identity);
    /* `nginx -s` reads the configuration only to find the master. */
    if (filter->status && ngx_process != NGX_PROCESS_SIGNALLER)
        ngx_conf_log_error(NGX_LOG_WARN, cf, 0, "shmbloom: %s: %s%s for now", filter->name,
                           shmbloom_strerror(filter->status), consequence(filter->status));
    return filter->handle;
}

struct shmbloom *ngx_http_shmbloom_open(ngx_conf_t *cf, ngx_array_t *filters, const ngx_str_t *name)
{
    const char *text = (const char *)name->data; /* the parser ends each word with a NUL */
    if (!shmbloom_name_is_valid(text)) {
        ngx_conf_log_error(NGX_LOG_EMERG, cf, 0, "shmbloom: \"%V\" is not a filter name: use %s",
                           name, shmbloom_name_rule());
        return NULL;
    }
    const struct filter *all = filters->elts;
    for (ngx_uint_t i = 0; i < filters->nelts; i++)
        if (ngx_strcmp(all[i].name, text) == 0)
            return all[i].handle;

    struct filter *filter = ngx_array_push(filters);
    if (!filter)
        return NULL;
    *filter = (struct filter){.name = text};
    return attach(cf, filter);
}

void ngx_http_shmbloom_start_counting(ngx_cycle_t *cycle, ngx_array_t *filters)
{
    struct filter *all = filters->elts;
    for (ngx_uint_t i = 0; i < filters->nelts; i++)
        all[i].counts = ngx_http_shmbloom_open_counts(cycle, all[i].name);
}

void ngx_http_shmbloom_note_answer(ngx_http_request_t *r, const struct shmbloom *handle,
                                   unsigned answer)
{
    const struct ngx_http_shmbloom_conf *conf =
        ngx_http_get_module_main_conf(r, ngx_http_shmbloom_module);
    const struct filter *all = conf->filters.elts;
    for (ngx_uint_t i = 0; i < conf->filters.nelts; i++)
        if (all[i].handle == handle)
            ngx_http_shmbloom_count(r, all[i].counts, answer);
}

static void log_unusable(ngx_log_t *log, const char *name, int status)
{
    bool is_routine = status == SHMBLOOM_E_NOT_LOADED || status == SHMBLOOM_E_DISABLED ||
                      status == SHMBLOOM_E_NOT_FOLLOWING;
    ngx_uint_t level = is_routine ? NGX_LOG_WARN : NGX_LOG_ERR;
    struct shmbloom_message remedy = shmbloom_remedy(status, name, SHMBLOOM_SPELL_TOOL);
    if (status == -EACCES) /* only nginx has this way out: its master opens the filter as root */
        remedy = (struct shmbloom_message){"Let the workers' user read it, or reload."};
    ngx_log_error(level, log, 0, "shmbloom: %s: %s%s%s%s", name, shmbloom_strerror(status),
                  consequence(status), *remedy.text ? ". " : "", remedy.text);
}

static void log_change(ngx_log_t *log, struct filter *filter)
{
    uint64_t identity;
    shmbloom_refresh(filter->handle);
    int status = shmbloom_status(filter->handle, &identity);
    if (identity && filter->identity && identity != filter->identity)
        ngx_log_error(NGX_LOG_WARN, log, 0, "shmbloom: %s: the filter was replaced", filter->name);
    if (status && status != filter->status)
        log_unusable(log, filter->name, status);
    if (!status && filter->status)
        ngx_log_error(NGX_LOG_WARN, log, 0, "shmbloom: %s: the filter is ready", filter->name);
    filter->status = status;
    filter->identity = identity;
}

static void on_timer(ngx_event_t *timer)
{
    const ngx_array_t *filters = ((ngx_connection_t *)timer->data)->data;
    struct filter *all = filters->elts;
    for (ngx_uint_t i = 0; i < filters->nelts; i++)
        log_change(ngx_cycle->log, &all[i]);
    ngx_add_timer(timer, WATCH_PERIOD_MS);
}

void ngx_http_shmbloom_watch(ngx_cycle_t *cycle, ngx_array_t *filters)
{
    /* nginx's debug log assumes that an event's data is a connection, so give it a dummy one. */
    static ngx_connection_t carrier = {.fd = -1};
    /* Cancelable, so that it does not keep an old worker alive after a reload. */
    static ngx_event_t timer = {.data = &carrier, .handler = on_timer, .cancelable = 1};
    carrier.data = filters;
    timer.log = cycle->log;
    on_timer(&timer);
}
