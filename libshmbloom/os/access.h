/* Who may use a segment: its owner, group and mode. */
#ifndef SHMBLOOM_ACCESS_H
#define SHMBLOOM_ACCESS_H

#include "shmbloom.h"

#include <sys/types.h>

/* (uid_t)-1, (gid_t)-1 and 0 leave things as they are. */
struct access {
    uid_t owner;
    gid_t group;
    mode_t mode;
};

/* SHMBLOOM_E_NO_SUCH_USER if there is no such user or group. */
int access_resolve(struct access *access, const struct shmbloom_options *options);

/* 0 or SHMBLOOM_E_UNTRUSTED_OWNER, as shmbloom_verify_owner(). */
int access_verify_owner(const struct access *access, int fd);

/* Change only what differs, which needs no privilege if nothing does. */
int access_apply(const struct access *access, int fd);

#endif
