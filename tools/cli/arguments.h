/* A command, and its part of the command line. */
#ifndef TOOL_ARGUMENTS_H
#define TOOL_ARGUMENTS_H

#include "options/options.h"

struct command {
    const char *name;
    int (*run)(const struct options *options); /* returns the exit status */
    unsigned takes;
    const char *arguments;
    const char *summary;
    const char *details; /* ends with examples */
};

/* Parse `argv`, which starts at the command's name, and run the command or show its help. */
int arguments_run(const struct command *command, int argc, char **argv);

#endif
