/* The directives, and the hooks that nginx calls:
 *
 *     shmbloom $variable FILTER KEY [exact];
 *     shmbloom_guard FILTER KEY [exact] [status=CODE];
 */
#include "ngx_http_shmbloom_module.h"

#include "ngx_http_shmbloom_filters.h"
#include "ngx_http_shmbloom_guard.h"
#include "ngx_http_shmbloom_variable.h"
#include "ngx_http_shmbloom_waiters.h"

#define STATUS_OPTION "status="
#define LAST_ERROR_STATUS 599

static ngx_int_t parse_status(ngx_conf_t *cf, const ngx_str_t *option, ngx_int_t *status)
{
    *status = ngx_atoi(option->data + strlen(STATUS_OPTION), option->len - strlen(STATUS_OPTION));
    if (*status >= NGX_HTTP_BAD_REQUEST && *status <= LAST_ERROR_STATUS)
        return NGX_OK;
    ngx_conf_log_error(NGX_LOG_EMERG, cf, 0,
                       "shmbloom: the status in \"%V\" must be from 400 to 599", option);
    return NGX_ERROR;
}

/* `status` is NULL for a directive that has none. */
static ngx_int_t parse_option(ngx_conf_t *cf, const ngx_str_t *option,
                              struct ngx_http_shmbloom_key *key, ngx_int_t *status)
{
    if (status && ngx_strncmp(option->data, STATUS_OPTION, strlen(STATUS_OPTION)) == 0)
        return parse_status(cf, option, status);
    key->exact = ngx_strcmp(option->data, "exact") == 0;
    if (key->exact)
        return NGX_OK;
    ngx_conf_log_error(NGX_LOG_EMERG, cf, 0,
                       "shmbloom: only \"exact\"%s may follow the key, not \"%V\"; "
                       "quote a key that has spaces",
                       status ? " and \"status=CODE\"" : "", option);
    return NGX_ERROR;
}

/* Parse the directive from its word FILTER on. Returns the filter, or NULL with the reason logged.
 */
static struct shmbloom *parse_lookup(ngx_conf_t *cf, ngx_str_t *filter_word,
                                     struct ngx_http_shmbloom_key *key, ngx_int_t *status)
{
    struct ngx_http_shmbloom_conf *conf =
        ngx_http_conf_get_module_main_conf(cf, ngx_http_shmbloom_module);
    const ngx_str_t *end = (ngx_str_t *)cf->args->elts + cf->args->nelts;
    if (ngx_http_shmbloom_compile_key(cf, filter_word + 1, key) != NGX_OK)
        return NULL;
    for (const ngx_str_t *option = filter_word + 2; option < end; option++)
        if (parse_option(cf, option, key, status) != NGX_OK)
            return NULL;
    return ngx_http_shmbloom_open(cf, &conf->filters, filter_word);
}

static char *parse_variable(ngx_conf_t *cf, ngx_command_t *command, void *data)
{
    (void)command;
    struct ngx_http_shmbloom_conf *conf = data;
    ngx_str_t *words = cf->args->elts;
    struct ngx_http_shmbloom_variable *variable = ngx_pcalloc(cf->pool, sizeof *variable);
    if (!variable || ngx_http_shmbloom_define(cf, &words[1], variable) != NGX_OK)
        return NGX_CONF_ERROR;
    variable->index = conf->variable_count++;
    variable->filter = parse_lookup(cf, &words[2], &variable->key, NULL);
    return variable->filter ? NGX_CONF_OK : NGX_CONF_ERROR;
}

static char *parse_guard(ngx_conf_t *cf, ngx_command_t *command, void *data)
{
    (void)command;
    struct ngx_http_shmbloom_guard *guard = data;
    ngx_str_t *words = cf->args->elts;
    if (guard->filter)
        return (char *)"is duplicate";
    guard->status = NGX_HTTP_NOT_FOUND;
    guard->filter = parse_lookup(cf, &words[1], &guard->key, &guard->status);
    return guard->filter ? NGX_CONF_OK : NGX_CONF_ERROR;
}

static void *create_guard(ngx_conf_t *cf)
{
    return ngx_pcalloc(cf->pool, sizeof(struct ngx_http_shmbloom_guard));
}

/* To nginx, `if` and `limit_except` are nested locations without a name. Only they inherit a guard:
 * in a real nested location, the key might be something else. */
static char *inherit_guard(ngx_conf_t *cf, void *outer, void *inner)
{
    const ngx_http_core_loc_conf_t *core =
        ngx_http_conf_get_module_loc_conf(cf, ngx_http_core_module);
    if (core->noname)
        *(struct ngx_http_shmbloom_guard *)inner = *(struct ngx_http_shmbloom_guard *)outer;
    return NGX_CONF_OK;
}

static void *create_conf(ngx_conf_t *cf)
{
    struct ngx_http_shmbloom_conf *conf = ngx_pcalloc(cf->pool, sizeof *conf);
    return conf && ngx_http_shmbloom_init_filters(cf, &conf->filters) == NGX_OK ? conf : NULL;
}

static ngx_int_t start_cycle(ngx_cycle_t *cycle)
{
    struct ngx_http_shmbloom_conf *conf =
        ngx_http_cycle_get_module_main_conf(cycle, ngx_http_shmbloom_module);
    if (conf && !ngx_test_config)
        ngx_http_shmbloom_start_counting(cycle, &conf->filters);
    return NGX_OK;
}

static ngx_int_t start_process(ngx_cycle_t *cycle)
{
    struct ngx_http_shmbloom_conf *conf =
        ngx_http_cycle_get_module_main_conf(cycle, ngx_http_shmbloom_module);
    if (conf && conf->filters.nelts && ngx_process != NGX_PROCESS_HELPER)
        ngx_http_shmbloom_watch(cycle, &conf->filters);
    return NGX_OK;
}

static ngx_command_t commands[] = {
    {
        .name = ngx_string("shmbloom"),
        .type = NGX_HTTP_MAIN_CONF | NGX_CONF_TAKE3 | NGX_CONF_TAKE4,
        .set = parse_variable,
        .conf = NGX_HTTP_MAIN_CONF_OFFSET,
    },
    {
        .name = ngx_string("shmbloom_guard"),
        .type = NGX_HTTP_LOC_CONF | NGX_CONF_TAKE2 | NGX_CONF_TAKE3 | NGX_CONF_TAKE4,
        .set = parse_guard,
        .conf = NGX_HTTP_LOC_CONF_OFFSET,
    },
    ngx_null_command,
};

static ngx_http_module_t http_hooks = {
    .postconfiguration = ngx_http_shmbloom_install_guards,
    .create_main_conf = create_conf,
    .create_loc_conf = create_guard,
    .merge_loc_conf = inherit_guard,
};

ngx_module_t ngx_http_shmbloom_module = {
    NGX_MODULE_V1,
    .ctx = &http_hooks,
    .commands = commands,
    .type = NGX_HTTP_MODULE,
    .init_module = start_cycle,
    .init_process = start_process,
    .exit_process = ngx_http_shmbloom_close_timer,
};
