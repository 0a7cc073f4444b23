/* The small text files in which the kernel describes a process, under /proc and /sys. */
#ifndef SHMBLOOM_KERNEL_H
#define SHMBLOOM_KERNEL_H

#include <stdbool.h>

struct kernel_text {
    char text[4096];
};

/* Read as much of the file as fits. False if there is none, or it cannot be read. */
bool kernel_read(struct kernel_text *to, const char *folder, const char *name);

/* What follows `name` and a space at the start of a line, or NULL. */
const char *kernel_field(const struct kernel_text *file, const char *name);

#endif
