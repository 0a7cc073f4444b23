/* The filters that a configuration names: opened by the master, watched by each worker. */
#ifndef NGX_HTTP_SHMBLOOM_FILTERS_H
#define NGX_HTTP_SHMBLOOM_FILTERS_H

#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_http.h>

#include <shmbloom.h>

ngx_int_t ngx_http_shmbloom_init_filters(ngx_conf_t *cf, ngx_array_t *filters);

/* A read-only handle that never waits, and is closed with the configuration. The filter need not
 * exist. NULL, with the reason logged, for a bad name or for lack of memory. */
struct shmbloom *ngx_http_shmbloom_open(ngx_conf_t *cf, ngx_array_t *filters,
                                        const ngx_str_t *name);

/* In the master, once the whole configuration has been read. */
void ngx_http_shmbloom_start_counting(ngx_cycle_t *cycle, ngx_array_t *filters);

/* For the metrics: the request has got this final answer. */
void ngx_http_shmbloom_note_answer(ngx_http_request_t *r, const struct shmbloom *handle,
                                   unsigned answer);

/* From now on, log each change in what this process gets from a filter, once. */
void ngx_http_shmbloom_watch(ngx_cycle_t *cycle, ngx_array_t *filters);

#endif
