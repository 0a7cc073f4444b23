/* A location's guard, which refuses a request whose key is absent. */
#ifndef NGX_HTTP_SHMBLOOM_GUARD_H
#define NGX_HTTP_SHMBLOOM_GUARD_H

#include "ngx_http_shmbloom_key.h"

#include <shmbloom.h>

/* This is the module's whole configuration of a location. */
struct ngx_http_shmbloom_guard {
    struct shmbloom *filter; /* NULL if the location has no guard */
    struct ngx_http_shmbloom_key key;
    ngx_int_t status;
};

/* Have nginx run the guards. */
ngx_int_t ngx_http_shmbloom_install_guards(ngx_conf_t *cf);

/* The ticket with which a guard of this filter has confirmed a miss and refused the request, or one
 * of its subrequests; or NULL. It outlasts an internal redirect, and is there for the log. */
const struct shmbloom_ticket *ngx_http_shmbloom_refusal_ticket(const ngx_http_request_t *r,
                                                               const struct shmbloom *filter);

#endif
