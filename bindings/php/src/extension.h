/* What every file of the extension needs: PHP, the library, the classes and the module's globals.
 */
#ifndef SHMBLOOM_PHP_EXTENSION_H
#define SHMBLOOM_PHP_EXTENSION_H

#ifdef HAVE_CONFIG_H
#include "config.h"
#endif

#include <php.h>
#include <shmbloom_tables.h>

#if PHP_VERSION_ID < 80100
#error "shmbloom needs PHP 8.1 or later"
#endif

/* Begins the definition of a method that shmbloom.stub.php declares. */
#define FILTER_METHOD(name)             \
    ZEND_METHOD(ShmBloom_Filter, name); \
    ZEND_METHOD(ShmBloom_Filter, name)

extern zend_class_entry *answer_class;
extern zend_class_entry *exception_class;
extern zend_class_entry *filter_class;
extern zend_class_entry *kind_class;

ZEND_BEGIN_MODULE_GLOBALS(shmbloom)
HashTable handles; /* see handle.h */
ZEND_END_MODULE_GLOBALS(shmbloom)

ZEND_EXTERN_MODULE_GLOBALS(shmbloom)
#define SHMBLOOM_G(field) ZEND_MODULE_GLOBALS_ACCESSOR(shmbloom, field)

#ifdef ZTS
ZEND_TSRMLS_CACHE_EXTERN()
#endif

#endif
