/* A source command. It is run as given, with no shell. */
#ifndef KEYS_CHILD_H
#define KEYS_CHILD_H

#include <stdbool.h>
#include <sys/types.h>

struct child {
    pid_t pid; /* 0 if there is none to wait for */
    bool own_group;
};

/* Start it with its standard output on a pipe. Returns the end to read, or a negative errno. */
int child_start(struct child *child, char *const *command);

/* Whether it has ended, and if so its wait status. */
bool child_has_ended(struct child *child, int *status);

/* End it if it is still running. */
void child_stop(struct child *child);

#endif
