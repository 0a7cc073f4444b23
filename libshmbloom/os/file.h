/* A segment's name and descriptor, and the locks on it.
 *
 * A lock is F_SETLK: the kernel frees it when its holder dies, and it works on a descriptor that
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

/* Each is a lock on the byte of the file that has its number. */
enum lock {
    LOCK_ADMIN,   /* to append, publish and punch; held only briefly */
    LOCK_REBUILD, /* for the whole of a rebuild, restore, merge, clear or drop */
    LOCKS
};

struct file {
    int fd;
    bool writable;
    struct path path;
    dev_t device;
    ino_t inode;
    unsigned users;
    uint64_t locked_in[LOCKS]; /* the process_generation() that holds it through this, or 0 */
    uint64_t pinned_in;        /* likewise for pins */
    unsigned pins;
    struct file *next;
};

/* -EINVAL unless the name is valid. */
int file_path(struct path *path, const char *name);

/* SHMBLOOM_E_NOT_A_FILTER for anything but a regular file. */
int file_open(struct file **out, const struct path *path, bool writable);
void file_release(struct file *file);

/* fstat(), but -ENOENT if the file was deleted, its name now leads to another, or the program has
 * closed the descriptor. */
int file_stat(const struct file *file, struct stat *status);

/* pread() of exactly `bytes`; SHMBLOOM_E_DAMAGED if the file is too short. It never allocates a
 * page. */
int file_read(int fd, void *to, size_t bytes, uint64_t offset);

/* pwrite() of exactly `bytes`. */
int file_write(int fd, const void *from, size_t bytes, uint64_t offset);

/* Give an O_TMPFILE its name, or fail with -EEXIST. Closes `fd` either way. */
int file_link(int fd, const struct path *path);

/* -EBUSY if another process, or another caller in this one, holds the lock. */
int file_try_lock(struct file *file, enum lock lock);
void file_unlock(struct file *file, enum lock lock);
bool file_is_locked(const struct file *file, enum lock lock);

/* Take again a lock that the program may have dropped by closing the file. 0 or -EBUSY. */
int file_renew_lock(const struct file *file, enum lock lock);

/* Each is a lock on a byte after those of enum lock. */
enum claim {
    CLAIM_SERVE = LOCKS, /* of the `serve` that looks after the filter */
    CLAIM_FOLLOWER,
};

/* A claim belongs to the descriptor, so nothing ends it but the end of the process and its
 * children, or `claimed` being false. 0 or -EBUSY. */
int file_set_claim(const struct file *file, enum claim claim, bool claimed);

/* Whether any descriptor, even this one, has the claim. */
bool file_is_claimed(const struct file *file, enum claim claim);

/* Read-lock a range beyond the header. Ranges stay locked until the last pin is released. */
int file_pin(struct file *file, uint64_t from, uint64_t to);
void file_unpin(struct file *file);

/* Whether any process, even this one, has pinned part of the range; if so, narrow it to one such.
 * In doubt all of it counts as pinned. */
bool file_find_pin(const struct file *file, uint64_t *from, uint64_t *to);

#endif
