#include "serve/http_address.h"

#include "common/message.h"
#include "common/parse.h"

#include <arpa/inet.h>
#include <string.h>

/* The whole text, with the address in it. */
static bool parse_whole(struct http_address *address, char *text)
{
    char *colon = strrchr(text, ':');
    uint64_t port;
    if (!colon || !parse_unsigned(colon + 1, 10, &port) || port < 1 || port > UINT16_MAX)
        return false;
    *colon = '\0';
    if (text[0] == '[' && colon[-1] == ']') {
        colon[-1] = '\0';
        struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port)};
        bool is_valid = inet_pton(AF_INET6, text + 1, &v6.sin6_addr) == 1;
        memcpy(&address->socket, &v6, address->len = sizeof v6);
        return is_valid;
    }
    struct sockaddr_in v4 = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
    bool is_valid = inet_pton(AF_INET, text, &v4.sin_addr) == 1;
    memcpy(&address->socket, &v4, address->len = sizeof v4);
    return is_valid;
}

bool http_address_parse(struct http_address *address, const char *text)
{
#ifndef HAVE_HTTP
    return complain("this build has no HTTP.\nBuild with -Dhttp=enabled.");
#endif
    if (address->len)
        return complain("http is given twice.");
    struct http_address parsed = {0};
    char copy[sizeof parsed.text];
    int len = snprintf(copy, sizeof copy, "%s%s", strchr(text, ':') ? "" : "127.0.0.1:", text);
    memcpy(parsed.text, copy, strlen(copy));
    if (len >= (int)sizeof copy || !parse_whole(&parsed, copy))
        return complain("http: \"%s\" is not PORT or ADDRESS:PORT, such as 9464, 0.0.0.0:9464 or "
                        "[::1]:9464.",
                        shown(text).text);
    *address = parsed;
    return true;
}
