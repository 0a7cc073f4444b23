/* The sockets that a listener listens on. Each function returns a descriptor that does not block,
 * or -1 once it has said why not. */
#ifndef LISTEN_SOCKETS_H
#define LISTEN_SOCKETS_H

#include "options/listen.h"

#include <shmbloom.h>

/* It gets the owner, group and mode of `access`. A socket that no one listens on is replaced. */
int sockets_open_unix(const char *path, const struct shmbloom_options *access);

int sockets_open_tcp(const struct listen_options *options);

#endif
