/* The configuration of `serve`: a section for each filter, whose keys are the tool's options. */
#ifndef SERVE_CONFIG_H
#define SERVE_CONFIG_H

#include "../options.h"

struct section {
    char name[SHMBLOOM_MAX_NAME + 1];
    unsigned line;
    struct options options; /* its `name` and `input.command` point into this section */
    const char *command[4];
    struct section *next;
};

/* Returns false once it has named the mistake and its line. A file may have no sections. */
bool config_read(struct section **sections, const char *path);

/* The same from an open file, which `label` names in messages. */
bool config_parse(struct section **sections, FILE *file, const char *label);

void config_free(struct section *sections);

#endif
