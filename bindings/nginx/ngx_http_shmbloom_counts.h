/* How many requests got each answer, in a file that `shmbloom metrics` reads. The filter has counts
 * of its own, but a worker that could write those could also make a real key "absent". */
#ifndef NGX_HTTP_SHMBLOOM_COUNTS_H
#define NGX_HTTP_SHMBLOOM_COUNTS_H

#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_http.h>

struct ngx_http_shmbloom_counts;

/* In the master. They last as long as the cycle. NULL, with the reason logged, if they cannot be
 * kept. */
struct ngx_http_shmbloom_counts *ngx_http_shmbloom_open_counts(ngx_cycle_t *cycle,
                                                               const char *name);

/* A request counts once, when it ends, by the last answer that it got. `counts` may be NULL. */
void ngx_http_shmbloom_count(ngx_http_request_t *r, struct ngx_http_shmbloom_counts *counts,
                             unsigned answer);

#endif
