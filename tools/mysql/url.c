/* No message here quotes the URL: in one that is mistyped, any part may be the password. */
#include "mysql/url.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <uriparser/Uri.h>

static bool decode(char part[URL_PART_BYTES], const char *start, const char *end)
{
    size_t len = start ? (size_t)(end - start) : 0;
    if (len >= URL_PART_BYTES)
        return false;
    *(char *)mempcpy(part, start ? start : "", len) = '\0';
    const char *decoded_end = uriUnescapeInPlaceExA(part, URI_FALSE, URI_BR_DONT_TOUCH);
    return decoded_end == part + strlen(part);
}

/* Decode what comes before the first separator, and what comes after it. */
static bool decode_pair(char *first, char *second, UriTextRangeA text, char separator)
{
    if (!text.first)
        return false;
    const char *middle = memchr(text.first, separator, (size_t)(text.afterLast - text.first));
    return decode(first, text.first, middle ? middle : text.afterLast) &&
           decode(second, middle ? middle + 1 : NULL, text.afterLast);
}

static bool read_location(struct server_url *url, const UriUriA *uri)
{
    char port[URL_PART_BYTES];
    const UriPathSegmentA *path = uri->pathHead;
    if (!path || path->next || uri->fragment.first ||
        !decode_pair(url->user, url->password, uri->userInfo, ':') ||
        !decode(url->host, uri->hostText.first, uri->hostText.afterLast) ||
        !decode(port, uri->portText.first, uri->portText.afterLast) ||
        !decode(url->schema, path->text.first, path->text.afterLast))
        return false;
    unsigned long number = strtoul(port, NULL, 10);
    url->port = (unsigned)number;
    return *url->user && *url->schema && (!*port || (number && number <= UINT16_MAX));
}

static bool read_tls_mode(enum tls_mode *mode, const char *value)
{
    static const char *const names[] = {"disabled", "preferred", "required", "verify_identity"};
    for (*mode = TLS_DISABLED; *mode <= TLS_VERIFY_IDENTITY; ++*mode)
        if (strcasecmp(value, names[*mode]) == 0)
            return true;
    return false;
}

static bool read_parameter(struct server_url *url, UriTextRangeA text, bool *has_mode)
{
    char name[URL_PART_BYTES], value[URL_PART_BYTES];
    if (!decode_pair(name, value, text, '=') || !*value)
        return false;
    if (strcmp(name, "ssl-mode") == 0)
        return *has_mode = read_tls_mode(&url->tls, value);
    if (strcmp(name, "replica") == 0) {
        url->role = strcmp(value, "yes") == 0 ? ROLE_REPLICA : ROLE_PRIMARY;
        return url->role == ROLE_REPLICA || strcmp(value, "no") == 0;
    }
    char *path = strcmp(name, "socket") == 0     ? url->socket
                 : strcmp(name, "ssl-ca") == 0   ? url->ca
                 : strcmp(name, "ssl-cert") == 0 ? url->certificate
                 : strcmp(name, "ssl-key") == 0  ? url->key
                                                 : NULL;
    return path && memcpy(path, value, sizeof value);
}

static bool read_parameters(struct server_url *url, UriTextRangeA query, struct problem *problem)
{
    bool has_mode = false;
    for (const char *at = query.first, *end; at != query.afterLast; at = end + (*end == '&')) {
        end = strchrnul(at, '&');
        if (!read_parameter(url, (UriTextRangeA){at, end}, &has_mode))
            return problem_set(
                problem, true,
                "the database URL has a parameter that is not known.\n"
                "There are socket=PATH, replica=yes or no, ssl-ca=PATH, ssl-cert=PATH, "
                "ssl-key=PATH, and ssl-mode=disabled, preferred, required or "
                "verify_identity.");
    }
    if (!has_mode)
        url->tls = *url->ca                         ? TLS_VERIFY_IDENTITY
                   : *url->certificate || *url->key ? TLS_REQUIRED
                   : *url->socket                   ? TLS_DISABLED
                                                    : TLS_PREFERRED;
    if ((*url->ca && url->tls != TLS_VERIFY_IDENTITY) ||
        ((*url->certificate || *url->key) && url->tls < TLS_REQUIRED))
        return problem_set(problem, true,
                           "the database URL's ssl-mode would leave its certificates unused.\n"
                           "Leave ssl-mode out.");
    return true;
}

bool server_url_read(struct server_url *url, const struct database_address *address,
                     struct problem *problem)
{
    UriUriA uri;
    *url = (struct server_url){0};
    bool is_parsed = uriParseSingleUriA(&uri, address->url, NULL) == URI_SUCCESS;
    bool is_read = is_parsed && read_location(url, &uri)
                       ? read_parameters(url, uri.query, problem)
                       : problem_set(problem, true,
                                     "the database URL is not mysql://USER@HOST[:PORT]/DB.\n"
                                     "Within a part, write such characters as @ / ? # and space "
                                     "as %%40 %%2F %%3F %%23 and %%20.");
    if (is_parsed)
        uriFreeUriMembersA(&uri);
    return is_read && (!address->password_file ||
                       database_read_password(address, url->password, URL_PART_BYTES, problem));
}
