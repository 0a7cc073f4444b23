/* Reading a UUID. */
#ifndef SHMBLOOM_UUID_H
#define SHMBLOOM_UUID_H

#include "shmbloom.h"

#define UUID_BYTES 16

/* False unless the key is 32 hex digits, with any hyphens, in braces or not. */
bool uuid_read(struct shmbloom_key key, uint8_t uuid[UUID_BYTES]);

#endif
