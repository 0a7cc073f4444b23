/* The module, and what it keeps for one configuration. */
#ifndef NGX_HTTP_SHMBLOOM_MODULE_H
#define NGX_HTTP_SHMBLOOM_MODULE_H

#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_http.h>

struct ngx_http_shmbloom_conf {
    ngx_array_t filters; /* see ngx_http_shmbloom_filters.h */
    ngx_uint_t variable_count;
};

extern ngx_module_t ngx_http_shmbloom_module;

#endif
