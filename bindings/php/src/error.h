/* The library's errors as exceptions, with remedies in PHP's terms. */
#ifndef SHMBLOOM_PHP_ERROR_H
#define SHMBLOOM_PHP_ERROR_H

#include "extension.h"

#define ERROR_NAME_RULE                                                                           \
    "must be 1 to " ZEND_TOSTR(SHMBLOOM_MAX_NAME) " of A-Z a-z 0-9 _ . - and start with neither " \
                                                  ". nor -"

/* A sentence with a space before it, or "". */
const char *error_remedy(int error);

/* Throw ShmBloom\Exception for a negative errno. */
ZEND_COLD void error_throw(const char *name, int error);

/* The same, with the figures that a rebuild had by then. */
ZEND_COLD void error_throw_rebuild(const char *name, int error,
                                   const struct shmbloom_rebuild_report *report);

#endif
