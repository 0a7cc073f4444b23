#include "os/io.h"

#include "os/error.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

ssize_t io_read(int fd, void *to, size_t bytes, const volatile sig_atomic_t *cancel)
{
    size_t done = 0;
    while (done < bytes) {
        if (cancel && *cancel)
            return SHMBLOOM_E_CANCELLED;
        ssize_t got = read(fd, (char *)to + done, bytes - done);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return error_from_errno();
        done += got > 0 ? (size_t)got : 0;
    }
    return (ssize_t)done;
}

int io_write(int fd, const void *from, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t written = write(fd, (const char *)from + done, bytes - done);
        if (written < 0 && errno != EINTR)
            return error_from_errno();
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

int io_link_unnamed(int fd, int directory, const char *name)
{
    char unnamed[32];
    snprintf(unnamed, sizeof unnamed, "/proc/self/fd/%d", fd);
    if (linkat(AT_FDCWD, unnamed, directory, name, AT_SYMLINK_FOLLOW) == 0)
        return 0;
    int error = error_from_errno();
    return errno == ENOENT && faccessat(AT_FDCWD, unnamed, F_OK, 0) != 0 ? SHMBLOOM_E_NO_PROC
                                                                         : error;
}
