/* What /metrics and /ready say. libevent speaks HTTP. */
#ifndef SERVE_HTTP_PAGES_H
#define SERVE_HTTP_PAGES_H

#include "serve/config.h"

/* Answer the clients of a listening socket. It returns only after a failure, which it names. */
void http_pages_serve(int fd, const struct config *config);

#endif
