#include "fleet/link.h"

#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#ifdef HAVE_HIREDIS_SSL
#include <hiredis_ssl.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#endif

void link_close(struct link *link)
{
    if (link->context)
        redisFree(link->context);
    link->context = NULL;
}

bool link_fail(struct link *link, const char *problem)
{
    snprintf(link->problem, sizeof link->problem, "%s", shown(problem).text);
    link_close(link);
    return false;
}

static redisReply *checked(struct link *link, redisReply *reply)
{
    if (reply && reply->type != REDIS_REPLY_ERROR)
        return reply;
    link_fail(link, reply ? reply->str : link->context->errstr);
    freeReplyObject(reply);
    return NULL;
}

static redisReply *call(struct link *link, const char *format, va_list arguments)
{
    return link->context ? checked(link, redisvCommand(link->context, format, arguments)) : NULL;
}

redisReply *link_call(struct link *link, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    redisReply *reply = call(link, format, arguments);
    va_end(arguments);
    return reply;
}

bool link_run(struct link *link, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    freeReplyObject(call(link, format, arguments));
    va_end(arguments);
    return link->context;
}

redisReply *link_poll(struct link *link)
{
    void *reply = NULL;
    while (link->context) {
        if (redisGetReplyFromReader(link->context, &reply) != REDIS_OK || reply)
            return checked(link, reply);
        if (poll(&(struct pollfd){link->context->fd, POLLIN, 0}, 1, 0) <= 0)
            break;
        if (redisBufferRead(link->context) != REDIS_OK)
            link_fail(link, link->context->errstr);
    }
    return NULL;
}

static struct timeval timeval_of(int64_t ms)
{
    return (struct timeval){ms / 1000, ms % 1000 * 1000};
}

bool link_allow(struct link *link, int64_t ms)
{
    return link->context && (redisSetTimeout(link->context, timeval_of(ms)) == REDIS_OK ||
                             link_fail(link, link->context->errstr));
}

struct link link_copy(const struct link *link)
{
    return (struct link){link->options, link->server, link->tls, link->database};
}

/* Read at each connection, so that a password can be changed without a restart. */
static bool log_in(struct link *link)
{
    const struct fleet_options *fleet = link->options;
    char password[1024] = "";
    if (!fleet->password_file || link->is_anonymous)
        return true;
    FILE *file = fopen(fleet->password_file, "re");
    if (!file || !fgets(password, sizeof password, file))
        link_fail(link, "redis-password-file is empty or cannot be read");
    if (file)
        fclose(file);
    password[strcspn(password, "\r\n")] = '\0';
    bool ok = link_run(link, "AUTH %s %s", fleet->user ? fleet->user : "default", password);
    explicit_bzero(password, sizeof password);
    return ok;
}

#ifdef HAVE_HIREDIS_SSL
/* hiredis's own contexts take any certificate that the authority signed, for whatever name. */
static SSL *make_session(const char *authority, char *host)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    bool trusts = context && (authority ? SSL_CTX_load_verify_locations(context, authority, NULL)
                                        : SSL_CTX_set_default_verify_paths(context));
    SSL *session = trusts ? SSL_new(context) : NULL;
    SSL_CTX_free(context);
    if (!session)
        return NULL;
    SSL_set_verify(session, SSL_VERIFY_PEER, NULL);
    if (SSL_set_min_proto_version(session, TLS1_2_VERSION) &&
        (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host) ||
         (SSL_set1_host(session, host) && SSL_set_tlsext_host_name(session, host))))
        return session;
    SSL_free(session);
    return NULL;
}

static bool start_tls(struct link *link)
{
    SSL *session = make_session(link->options->ca_file, link->server.host);
    if (!session)
        return link_fail(link, "redis-ca-file holds no certificate, or cannot be read");
    if (redisInitiateSSL(link->context, session) == REDIS_OK)
        return true;
    long verdict = SSL_get_verify_result(session);
    SSL_free(session);
    return link_fail(link, verdict == X509_V_OK ? link->context->errstr
                                                : X509_verify_cert_error_string(verdict));
}
#else
static bool start_tls(struct link *link)
{
    return link_fail(link, "this build has no TLS");
}
#endif

bool link_open(struct link *link)
{
    const struct endpoint *server = &link->server;
    int64_t limit_ms = link->options->deadline_ms / 2;
    link_close(link);
    link->context = server->port
                        ? redisConnectWithTimeout(server->host, server->port, timeval_of(limit_ms))
                        : redisConnectUnixWithTimeout(server->host, timeval_of(limit_ms));
    if (!link->context || link->context->err)
        return link_fail(link, link->context ? link->context->errstr : "out of memory");
    fcntl(link->context->fd, F_SETFD, FD_CLOEXEC);
    return link_allow(link, limit_ms) && (!link->tls || start_tls(link)) && log_in(link) &&
           (!link->database || link_run(link, "SELECT %d", link->database));
}
