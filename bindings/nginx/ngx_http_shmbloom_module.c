/* The directive `shmbloom $variable FILTER KEY [exact];`, and the hooks that nginx calls. */
#include "ngx_http_shmbloom_module.h"

#include "ngx_http_shmbloom_filters.h"
#include "ngx_http_shmbloom_variable.h"

enum {
    WORD_VARIABLE = 1,
    WORD_FILTER,
    WORD_KEY,
    WORD_OPTION
};

static ngx_int_t parse_option(ngx_conf_t *cf, struct ngx_http_shmbloom_variable *variable)
{
    if (cf->args->nelts <= WORD_OPTION)
        return NGX_OK;
    const ngx_str_t *option = (ngx_str_t *)cf->args->elts + WORD_OPTION;
    variable->exact = ngx_strcmp(option->data, "exact") == 0;
    if (variable->exact)
        return NGX_OK;
    ngx_conf_log_error(NGX_LOG_EMERG, cf, 0,
                       "shmbloom: only \"exact\" may follow the key, not \"%V\"; "
                       "quote a key that has spaces",
                       option);
    return NGX_ERROR;
}

static char *parse_directive(ngx_conf_t *cf, ngx_command_t *command, void *data)
{
    (void)command;
    struct ngx_http_shmbloom_conf *conf = data;
    ngx_str_t *words = cf->args->elts;
    struct ngx_http_shmbloom_variable *variable = ngx_pcalloc(cf->pool, sizeof *variable);
    if (!variable || ngx_http_shmbloom_define(cf, &words[WORD_VARIABLE], variable) != NGX_OK ||
        ngx_http_shmbloom_compile_key(cf, &words[WORD_KEY], &variable->key) != NGX_OK ||
        parse_option(cf, variable) != NGX_OK)
        return NGX_CONF_ERROR;
    variable->index = conf->variable_count++;
    variable->filter = ngx_http_shmbloom_open(cf, &conf->filters, &words[WORD_FILTER]);
    return variable->filter ? NGX_CONF_OK : NGX_CONF_ERROR;
}

static void *create_conf(ngx_conf_t *cf)
{
    struct ngx_http_shmbloom_conf *conf = ngx_pcalloc(cf->pool, sizeof *conf);
    return conf && ngx_http_shmbloom_init_filters(cf, &conf->filters) == NGX_OK ? conf : NULL;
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
        .set = parse_directive,
        .conf = NGX_HTTP_MAIN_CONF_OFFSET,
    },
    ngx_null_command,
};

static ngx_http_module_t http_hooks = {.create_main_conf = create_conf};

ngx_module_t ngx_http_shmbloom_module = {
    NGX_MODULE_V1,
    .ctx = &http_hooks,
    .commands = commands,
    .type = NGX_HTTP_MODULE,
    .init_process = start_process,
};
