/* The library's errors as exceptions, with remedies in PHP's terms. */
#ifndef SHMBLOOM_PHP_ERROR_H
#define SHMBLOOM_PHP_ERROR_H

#include "extension.h"

/* Throw ShmBloom\Exception for an error of the library, with its negation as the code. */
ZEND_COLD void error_throw(const char *name, int error);

/* The same, and shows the key if that is at fault. */
ZEND_COLD void error_throw_for_key(const char *name, int error, struct shmbloom_key key);

/* The same, with the figures that a rebuild had by then. */
ZEND_COLD void error_throw_rebuild(const char *name, int error,
                                   const struct shmbloom_rebuild_report *report);

#endif
