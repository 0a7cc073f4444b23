/* A variable whose value is a filter's answer for a key. */
#ifndef NGX_HTTP_SHMBLOOM_VARIABLE_H
#define NGX_HTTP_SHMBLOOM_VARIABLE_H

#include "ngx_http_shmbloom_key.h"

#include <shmbloom.h>

struct ngx_http_shmbloom_variable {
    struct shmbloom *filter;
    struct ngx_http_shmbloom_key key;
    ngx_uint_t index; /* among the configuration's shmbloom variables */
};

/* Tell nginx of it. `word` is the name with its "$". A failure is logged. */
ngx_int_t ngx_http_shmbloom_define(ngx_conf_t *cf, const ngx_str_t *word,
                                   struct ngx_http_shmbloom_variable *variable);

#endif
