/**
 * For a program that learns how a database compares text, as `shmbloom collation` does. The rules
 * at the top of shmbloom.h hold here too.
 */
#ifndef SHMBLOOM_COLLATION_H
#define SHMBLOOM_COLLATION_H

#include "shmbloom.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

#define SHMBLOOM_CODE_POINTS 0x110000
#define SHMBLOOM_MAX_WEIGHTS 254

/** Two texts are the same key if joining their characters' weights gives the same numbers. */
struct shmbloom_collation {
    const char *name; /**< For people. A long one is cut short. */
    bool pads;        /**< Trailing weights that equal a space's do not count. */

    /**
     * Write a character's weights, each below UINT32_MAX, and return how many: 0 if it is ignored,
     * or -1 if a key that holds it cannot be read.
     */
    int (*weigh)(void *context, uint32_t code_point, uint32_t weights[SHMBLOOM_MAX_WEIGHTS]);
    void *context;
};

/**
 * Write the file that `collation` in struct shmbloom_options names. The descriptor is not closed.
 * @return 0; -EINVAL if a weight is out of range, the space of a collation that pads has several,
 *         or the table would pass 8 MiB; or a system error.
 */
int shmbloom_collation_save_fd(const struct shmbloom_collation *collation, int fd);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
