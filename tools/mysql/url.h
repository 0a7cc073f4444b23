/* mysql://USER[:PASSWORD]@HOST[:PORT]/DB[?NAME=VALUE&...] */
#ifndef MYSQL_URL_H
#define MYSQL_URL_H

#include "database/database.h"

#define URL_PART_BYTES 1024

enum tls_mode {
    TLS_DISABLED,
    TLS_PREFERRED,
    TLS_REQUIRED,
    TLS_VERIFY_IDENTITY,
};

/* What `replica=` says of the server. */
enum role {
    ROLE_UNSTATED,
    ROLE_PRIMARY, /* it may replicate from others, but the table is written here */
    ROLE_REPLICA,
};

/* A part that was not given is empty, or 0. */
struct server_url {
    char user[URL_PART_BYTES], password[URL_PART_BYTES];
    char host[URL_PART_BYTES], socket[URL_PART_BYTES];
    unsigned port;
    char schema[URL_PART_BYTES];
    enum tls_mode tls;
    char ca[URL_PART_BYTES], certificate[URL_PART_BYTES], key[URL_PART_BYTES];
    enum role role;
};

/* The password file, if there is one, takes the place of the URL's password. */
bool server_url_read(struct server_url *url, const struct database_address *address,
                     struct problem *problem);

#endif
