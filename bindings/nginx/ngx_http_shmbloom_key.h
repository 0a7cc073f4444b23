/* The KEY of a directive: any complex value. */
#ifndef NGX_HTTP_SHMBLOOM_KEY_H
#define NGX_HTTP_SHMBLOOM_KEY_H

#include "ngx_http_shmbloom_module.h"

#include <stdbool.h>

struct ngx_http_shmbloom_key {
    ngx_http_complex_value_t value;
    ngx_int_t sole_variable; /* its index if the key is one variable and no more, or NGX_ERROR */
    bool exact;              /* ask for no other spelling of it */
};

ngx_int_t ngx_http_shmbloom_compile_key(ngx_conf_t *cf, ngx_str_t *word,
                                        struct ngx_http_shmbloom_key *key);

/* The text lasts as long as the request. A variable that is not set is empty. */
ngx_int_t ngx_http_shmbloom_read_key(ngx_http_request_t *r, struct ngx_http_shmbloom_key *key,
                                     ngx_str_t *text);

#endif
