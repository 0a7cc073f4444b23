/* Reading and writing a descriptor that may be a pipe, and naming a new file. */
#ifndef SHMBLOOM_IO_H
#define SHMBLOOM_IO_H

#include <signal.h>
#include <sys/types.h>

/* Returns the bytes read, which are fewer only at the end; or a system error; or
 * SHMBLOOM_E_CANCELLED once `*cancel` is set. That may be NULL. */
ssize_t io_read(int fd, void *to, size_t bytes, const volatile sig_atomic_t *cancel);

/* All of the bytes. 0 or a system error. */
int io_write(int fd, const void *from, size_t bytes);

/* Give an O_TMPFILE a name in a directory. 0, SHMBLOOM_E_NO_PROC or a system error. */
int io_link_unnamed(int fd, int directory, const char *name);

#endif
