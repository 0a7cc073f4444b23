#include "fleet/link.h"

#include <fcntl.h>
#include <poll.h>
#include <regex.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#ifdef HAVE_HIREDIS_SSL
#include <hiredis_ssl.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#endif

#define DEFAULT_PORT 6379
#define TIMEOUT_SECONDS 2

struct address {
    char host[256]; /* or the path of a socket */
    bool is_socket;
    bool tls;
    int port;
    int database;
};

static int number_at(const char *url, regmatch_t match, int otherwise)
{
    return match.rm_so < 0 ? otherwise : (int)strtol(url + match.rm_so, NULL, 10);
}

static bool parse_url(struct address *address, const char *url)
{
    enum {
        TLS = 1,
        HOST,
        IPV6,
        PORT = 5,
        DATABASE = 7,
        PARTS
    };
    *address = (struct address){.is_socket = strncmp(url, "unix:///", 8) == 0};
    if (address->is_socket)
        return (size_t)snprintf(address->host, sizeof address->host, "%s", url + 7) < 108;
    regex_t pattern;
    regmatch_t parts[PARTS];
    if (regcomp(&pattern,
                "^redis(s)?://([A-Za-z0-9._-]{1,255}|\\[([0-9A-Fa-f:.]{2,45})])(:([0-9]{1,5}))?(/"
                "([0-9]{1,4})?)?$",
                REG_EXTENDED) != 0)
        return false;
    bool matches = regexec(&pattern, url, PARTS, parts, 0) == 0;
    regfree(&pattern);
    if (!matches)
        return false;
    regmatch_t host = parts[IPV6].rm_so < 0 ? parts[HOST] : parts[IPV6];
    memcpy(address->host, url + host.rm_so, (size_t)(host.rm_eo - host.rm_so));
    address->tls = parts[TLS].rm_so >= 0;
    address->port = number_at(url, parts[PORT], DEFAULT_PORT);
    address->database = number_at(url, parts[DATABASE], 0);
    return address->port >= 1 && address->port <= 65535;
}

bool link_url_is_valid(const char *url)
{
    struct address address;
    bool valid = parse_url(&address, url);
#ifndef HAVE_HIREDIS_SSL
    if (valid && address.tls)
        return complain("this build's hiredis has no TLS.\nBuild with hiredis_ssl, or use "
                        "a local TLS proxy.");
#endif
    /* It may hold a password, so it is not repeated. */
    return valid ||
           complain("redis is not redis://HOST[:PORT][/DB], rediss://... or unix:///PATH.\n"
                    "For a login, use redis-user and redis-password-file.");
}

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

bool link_send(struct link *link, const char *format, ...)
{
    if (!link->context)
        return false;
    va_list arguments;
    va_start(arguments, format);
    int result = redisvAppendCommand(link->context, format, arguments);
    va_end(arguments);
    for (int done = 0; result == REDIS_OK && !done;)
        result = redisBufferWrite(link->context, &done);
    return result == REDIS_OK || link_fail(link, link->context->errstr);
}

redisReply *link_poll(struct link *link, int timeout_ms)
{
    void *reply = NULL;
    for (; link->context && !reply &&
           poll(&(struct pollfd){link->context->fd, POLLIN, 0}, 1, timeout_ms) > 0;
         timeout_ms = 0)
        if (redisBufferRead(link->context) != REDIS_OK ||
            redisGetReplyFromReader(link->context, &reply) != REDIS_OK)
            link_fail(link, link->context->errstr);
    return reply ? checked(link, reply) : NULL;
}

/* Read at each connection, so that a password can be changed without a restart. */
static bool log_in(struct link *link)
{
    const struct fleet_options *fleet = &link->options->fleet;
    char password[1024] = "";
    if (!fleet->password_file)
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

static bool start_tls(struct link *link, struct address *address)
{
    SSL *session = make_session(link->options->fleet.ca_file, address->host);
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
static bool start_tls(struct link *link, struct address *address)
{
    (void)address;
    return link_fail(link, "this build has no TLS");
}
#endif

bool link_open(struct link *link)
{
    struct address address;
    struct timeval timeout = {TIMEOUT_SECONDS};
    link_close(link);
    if (!parse_url(&address, link->options->fleet.redis))
        return link_fail(link, "the URL is not valid");
    link->context = address.is_socket
                        ? redisConnectUnixWithTimeout(address.host, timeout)
                        : redisConnectWithTimeout(address.host, address.port, timeout);
    if (!link->context || link->context->err || redisSetTimeout(link->context, timeout) != REDIS_OK)
        return link_fail(link, link->context ? link->context->errstr : "out of memory");
    fcntl(link->context->fd, F_SETFD, FD_CLOEXEC);
    return (!address.tls || start_tls(link, &address)) && log_in(link) &&
           (!address.database || link_run(link, "SELECT %d", address.database));
}
