#include "serve/http_pages.h"

#include "common/message.h"
#include "serve/metrics.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define IDLE_LIMIT_S 30
#define MOST_HEADER_BYTES 16384
#define ACCEPT_PAUSE_US 100000

/* A filter that was loaded and is now disabled or behind still counts. It costs only queries, and
 * it happens on every host at once: failing them all would stop the whole site. */
static bool print_filter_readiness(FILE *out, const char *name)
{
    struct shmbloom *filter;
    int status = shmbloom_open(&filter, name, SHMBLOOM_READ_ONLY);
    if (!status)
        status = shmbloom_status(filter, NULL);
    shmbloom_close(filter);
    fprintf(out, "%s: %s\n", name, status ? shmbloom_strerror(status) : "ready");
    return !status || status == SHMBLOOM_E_DISABLED || status == SHMBLOOM_E_STALE ||
           status == SHMBLOOM_E_NOT_FOLLOWING;
}

static bool print_readiness(FILE *out, const struct config *config)
{
    bool is_ready = !config->mistakes;
    if (config->mistakes)
        fputs("the configuration has a mistake\n", out);
    for (const struct section *section = config->sections; section; section = section->next)
        if (!section->options.listen.is_wanted)
            is_ready &= print_filter_readiness(out, section->name);
    return is_ready;
}

/* Returns the status. */
static int print_page(FILE *out, const char *path, const struct config *config)
{
    if (path && strcmp(path, "/metrics") == 0)
        return metrics_print(out) ? HTTP_OK : HTTP_INTERNAL;
    if (path && strcmp(path, "/ready") == 0)
        return print_readiness(out, config) ? HTTP_OK : HTTP_SERVUNAVAIL;
    fputs("There are /metrics and /ready.\n", out);
    return HTTP_NOTFOUND;
}

static void answer(struct evhttp_request *request, void *config)
{
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    char *text = NULL;
    size_t len;
    FILE *out = open_memstream(&text, &len);
    int status = out ? print_page(out, path, config) : HTTP_INTERNAL;
    if (!out || fclose(out) != 0 ||
        evbuffer_add(evhttp_request_get_output_buffer(request), text, len) != 0)
        status = HTTP_INTERNAL;
    free(text);
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                      "text/plain; version=0.0.4; charset=utf-8");
    evhttp_send_reply(request, status, NULL, NULL);
}

/* Out of descriptors, the socket stays readable, and the loop would spin until clients time out. */
static void pause_accepting(struct evconnlistener *listener, void *context)
{
    (void)listener;
    (void)context;
    usleep(ACCEPT_PAUSE_US);
}

void http_pages_serve(int fd, const struct config *config)
{
    struct event_base *loop = event_base_new();
    struct evhttp *server = loop ? evhttp_new(loop) : NULL;
    struct evhttp_bound_socket *bound =
        server ? evhttp_accept_socket_with_handle(server, fd) : NULL;
    if (bound) {
        evconnlistener_set_error_cb(evhttp_bound_socket_get_listener(bound), pause_accepting);
        evhttp_set_allowed_methods(server, EVHTTP_REQ_GET);
        evhttp_set_timeout(server, IDLE_LIMIT_S);
        evhttp_set_max_headers_size(server, MOST_HEADER_BYTES);
        evhttp_set_max_body_size(server, 0);
        evhttp_set_gencb(server, answer, (void *)config);
        event_base_dispatch(loop);
    }
    if (server)
        evhttp_free(server);
    if (loop)
        event_base_free(loop);
    complain("http: the event loop has failed.");
}
