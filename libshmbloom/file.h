/* A segment's name and descriptor, and the admin lock on it.
 *
 * The lock is F_SETLK: the kernel frees it when its holder dies, and it works on a descriptor that
 * workers inherited. But closing *any* descriptor of a file drops it. So the handles of a process
 * share their descriptors, and none is closed while the process holds a lock on its file. */
#ifndef SHMBLOOM_FILE_H
#define SHMBLOOM_FILE_H

#include "shmbloom.h"

#include <sys/stat.h>

#define FILE_DIRECTORY "/dev/shm"

struct path {
    char text[sizeof SHMBLOOM_PATH_PREFIX + SHMBLOOM_MAX_NAME];
};

struct file {
    int fd;
    bool writable;
    struct path path;
    dev_t device;
    ino_t inode;
    unsigned users;
    uint64_t locked_in; /* the process_generation() that holds the lock through this, or 0 */
    bool locked_long;
    uint64_t pinned_in; /* likewise for pins */
    unsigned pins;
    struct file *next;
};

/* -EINVAL unless the name is valid. */
int file_path(struct path *path, const char *name);

/* -EMEDIUMTYPE for anything but a regular file. */
int file_open(struct file **out, const struct path *path, bool writable);
void file_release(struct file *file);

/* fstat(), but -ENOENT if the file was deleted, its name now leads to another, or the program has
 * closed the descriptor. */
int file_stat(const struct file *file, struct stat *status);

/* pread() of exactly `bytes`; -EUCLEAN if the file is too short. It never allocates a page. */
int file_read(int fd, void *to, size_t bytes, uint64_t offset);

/* Give an O_TMPFILE its name, or fail with -EEXIST. Closes `fd` either way. */
int file_link(int fd, const struct path *path);

/* Its range tells others which kind of holder the lock has. */
enum lock_kind {
    LOCK_BRIEF = 1, /* a worker that adds a layer */
    LOCK_LONG = 2,  /* a rebuild, and the like */
};

/* -EBUSY if another process, or another caller in this one, holds the lock. */
int file_try_lock(struct file *file, enum lock_kind kind);
void file_unlock(struct file *file);
bool file_has_long_lock(const struct file *file);

/* Read-lock a range beyond the admin lock's. Ranges stay locked until the last pin is released. */
int file_pin(struct file *file, uint64_t from, uint64_t to);
void file_unpin(struct file *file);

/* Whether any process, even this one, has pinned part of the range; if so, narrow it to one such.
 */
bool file_find_pin(const struct file *file, uint64_t *from, uint64_t *to);

#endif
