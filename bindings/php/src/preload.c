#include "preload.h"

#define SEPARATORS ", \t"

static HashTable preloaded;

static void close_filter(zval *entry)
{
    shmbloom_close(Z_PTR_P(entry));
}

static void preload(const char *name)
{
    if (zend_hash_str_exists(&preloaded, name, strlen(name)))
        return;
    struct shmbloom *filter;
    int error = shmbloom_open(&filter, name, SHMBLOOM_MAY_BE_MISSING);
    if (error)
        zend_error(E_CORE_WARNING, "shmbloom.preload: skipped \"%s\": %s%s", name,
                   error == -EINVAL ? "a name must be " : "",
                   error == -EINVAL ? shmbloom_name_rule() : shmbloom_strerror(error));
    else
        zend_hash_str_add_new_ptr(&preloaded, name, strlen(name), filter);
}

void preload_startup(const char *names)
{
    zend_hash_init(&preloaded, 0, NULL, close_filter, true);
    char *copy = pestrdup(names, true);
    char *rest;
    for (char *name = strtok_r(copy, SEPARATORS, &rest); name;
         name = strtok_r(NULL, SEPARATORS, &rest))
        preload(name);
    pefree(copy, true);
}

void preload_shutdown(void)
{
    zend_hash_destroy(&preloaded);
}

HashTable *preload_table(void)
{
    return &preloaded;
}
