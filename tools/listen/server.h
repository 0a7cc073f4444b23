/* The listener: a process that speaks Redis's protocol, on libevent's loop. */
#ifndef LISTEN_SERVER_H
#define LISTEN_SERVER_H

#include "listen/keyspace.h"

struct server_request {
    struct keyspace_settings keyspace;
    const struct shmbloom_options *access; /* for the unix socket */
    const char *password;                  /* or NULL */
};

/* For job_start(). Once it listens, it sends one byte on the channel. It ends at SIGTERM. */
int server_run(const void *request);

#endif
