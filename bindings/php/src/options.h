/* The options of create() and rebuild(), which are those of the library's table. The stub lists
 * them for IDEs and gives them positions; one that it does not list is taken by name. */
#ifndef SHMBLOOM_PHP_OPTIONS_H
#define SHMBLOOM_PHP_OPTIONS_H

#include "extension.h"

/* Check the number of arguments, and read all but the first, as options of these groups. The result
 * may point into the call's arguments. False if it threw. */
bool options_parse(struct shmbloom_rebuild_options *options, zend_execute_data *call,
                   unsigned groups);

#endif
