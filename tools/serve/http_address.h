/* The value of the key `http`: PORT, which means loopback, or ADDRESS:PORT. */
#ifndef SERVE_HTTP_ADDRESS_H
#define SERVE_HTTP_ADDRESS_H

#include <stdbool.h>
#include <sys/socket.h>

struct http_address {
    struct sockaddr_storage socket;
    socklen_t len; /* 0 if there is none */
    char text[64];
};

/* False once it has said what is wrong. */
bool http_address_parse(struct http_address *address, const char *text);

#endif
