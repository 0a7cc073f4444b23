/* serve's /metrics and /ready. A job answers them, so that no client can hold up the filters. */
#ifndef SERVE_HTTP_H
#define SERVE_HTTP_H

#include "common/job.h"
#include "serve/config.h"

/* Zero is off. */
struct http {
    struct config config; /* its sections are the caller's */
    bool is_listening;
    int fd;
    struct job job;
};

/* Answer for this configuration from now on. Each later step may read its sections. */
void http_configure(struct http *http, const struct config *config);

/* Do what is due, without waiting. After a failure it says why, and tries again later. */
void http_step(struct http *http);

void http_stop(struct http *http);

#endif
