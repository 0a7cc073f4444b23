/* The command line, parsed and checked. */
#ifndef TOOL_OPTIONS_H
#define TOOL_OPTIONS_H

#include "keys/reader.h"

#include <popt.h>

/* What a command accepts. */
enum takes {
    TAKES_NAME = 1 << 0,
    TAKES_KEYS = 1 << 1,    /* as arguments */
    TAKES_INPUT = 1 << 2,   /* --from and the key reader's options */
    TAKES_COMMAND = 1 << 3, /* -- COMMAND, or --from: one is required */
    TAKES_SIZE = 1 << 4,
    TAKES_CREATION = 1 << 5,
    TAKES_REBUILD = 1 << 6,
    TAKES_ADD = 1 << 7,
    TAKES_CHECK = 1 << 8,
    TAKES_JSON = 1 << 9,
    TAKES_QUIET = 1 << 10,
    TAKES_WINDOW = 1 << 11,
    NEEDS_CAPACITY = 1 << 12,
};

enum only {
    ONLY_NOT_GIVEN,
    ONLY_MAYBE,
    ONLY_ABSENT,
};

#define OPTIONS_MOST 48

struct options {
    const char *name;
    const char *const *keys;                 /* ends with NULL */
    struct shmbloom_rebuild_options rebuild; /* its `filter` serves create and plan too */
    struct input_options input;
    struct reader_options reader;
    enum only only;
    bool growing;
    bool fixed;
    bool counting;
    bool print_new;
    bool count;
    bool json;
    bool quiet;

    poptContext context; /* these own the strings above */
    struct poptOption table[OPTIONS_MOST + 1];
    char *values[OPTIONS_MOST];
};

struct command {
    const char *name;
    int (*run)(const struct options *options); /* returns the exit status */
    unsigned takes;
    const char *arguments;
    const char *summary;
    const char *details; /* ends with examples */
};

enum options_result {
    OPTIONS_RUN,
    OPTIONS_HELPED,
    OPTIONS_BAD,
};

/* `argv` starts at the command's name. Call options_free() whatever the result. */
enum options_result options_parse(struct options *options, const struct command *command, int argc,
                                  char **argv);
void options_free(struct options *options);

#endif
