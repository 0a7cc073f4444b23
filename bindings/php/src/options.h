/* The options of create() and rebuild(), found by the names that the stub gives the parameters.
 * A new option is a parameter in the stub and a row in options.c. */
#ifndef SHMBLOOM_PHP_OPTIONS_H
#define SHMBLOOM_PHP_OPTIONS_H

#include "extension.h"

#define OPTIONS_LONGEST_SECONDS 1e11

/* Not to be copied: `library` may point into it, as it may into the call's arguments. */
struct options {
    struct shmbloom_rebuild_options library;
    char owner_number[MAX_LENGTH_OF_LONG];
    char group_number[MAX_LENGTH_OF_LONG];
};

/* Check the number of arguments, and read all but the first. False if it threw. */
bool options_parse(struct options *options, zend_execute_data *call);

#endif
