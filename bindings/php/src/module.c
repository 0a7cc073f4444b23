/* The module: its setting, its start and end, and its part of phpinfo(). */
#include "filter.h"
#include "notice.h"
#include "preload.h"
#include "rebuild.h"
#include "single.h"

#include <ext/spl/spl_exceptions.h>
#include <ext/standard/info.h>
#include <zend_enum.h>

#include "shmbloom_arginfo.h"

zend_class_entry *answer_class;
zend_class_entry *exception_class;
zend_class_entry *filter_class;
zend_class_entry *kind_class;

ZEND_DECLARE_MODULE_GLOBALS(shmbloom)

/* A pool's php_admin_value comes after the worker has dropped its privileges: too late. */
static PHP_INI_MH(only_at_startup)
{
    return stage == ZEND_INI_STAGE_STARTUP ? SUCCESS : FAILURE;
}

PHP_INI_BEGIN()
PHP_INI_ENTRY("shmbloom.preload", "", PHP_INI_SYSTEM, only_at_startup)
PHP_INI_END()

static void start_thread(void *globals)
{
#ifdef ZTS
    ZEND_TSRMLS_CACHE_UPDATE();
#endif
    handle_table_init(&((zend_shmbloom_globals *)globals)->handles);
}

/* Closing a handle reports the answers that it has counted, as does preload_shutdown(). */
static void end_thread(void *globals)
{
    zend_hash_destroy(&((zend_shmbloom_globals *)globals)->handles);
}

static PHP_MINIT_FUNCTION(shmbloom)
{
    REGISTER_INI_ENTRIES();
    answer_class = register_class_ShmBloom_Answer();
    kind_class = register_class_ShmBloom_Kind();
    exception_class = register_class_ShmBloom_Exception(spl_ce_RuntimeException);
    filter_class = register_class_ShmBloom_Filter();
    filter_startup();
    single_startup();
    rebuild_startup(module_number);
    notice_startup();
    preload_startup(zend_ini_string(ZEND_STRL("shmbloom.preload"), false));
    return SUCCESS;
}

static PHP_MSHUTDOWN_FUNCTION(shmbloom)
{
    preload_shutdown();
    notice_shutdown();
    UNREGISTER_INI_ENTRIES();
    return SUCCESS;
}

static PHP_RINIT_FUNCTION(shmbloom)
{
#ifdef ZTS
    ZEND_TSRMLS_CACHE_UPDATE();
#endif
    return SUCCESS;
}

static void describe(zval *rows, const char *name, struct shmbloom *filter, const char *how)
{
    struct shmbloom_info info;
    int error = shmbloom_info(filter, &info);
    zend_string *text =
        error ? zend_strpprintf(0, "%s; %s", how, shmbloom_strerror(error))
              : zend_strpprintf(0, "%s; %s; %" PRIu64 " of %" PRIu64 " keys; %" PRIu64 " bytes",
                                how, info.state, info.count, info.capacity, info.segment_bytes);
    add_next_index_string(rows, name);
    add_next_index_str(rows, text);
}

/* Gathers before it prints: printing may call an output handler, which may open filters. */
static void print_filters(void)
{
    zval rows;
    zend_string *name;
    struct shmbloom *filter;
    const struct handle *handle;
    array_init(&rows);
    ZEND_HASH_FOREACH_STR_KEY_PTR(preload_table(), name, filter)
    {
        describe(&rows, ZSTR_VAL(name), filter, "preloaded");
    }
    ZEND_HASH_FOREACH_END();
    ZEND_HASH_FOREACH_PTR(&SHMBLOOM_G(handles), handle)
    {
        if (!handle->preloaded)
            describe(&rows, handle->name, handle->reader, "opened");
    }
    ZEND_HASH_FOREACH_END();

    php_info_print_table_start();
    php_info_print_table_header(2, "Filter", "State");
    for (zend_ulong i = 0; i < zend_array_count(Z_ARR(rows)); i += 2)
        php_info_print_table_row(2, Z_STRVAL_P(zend_hash_index_find(Z_ARR(rows), i)),
                                 Z_STRVAL_P(zend_hash_index_find(Z_ARR(rows), i + 1)));
    php_info_print_table_end();
    zval_ptr_dtor(&rows);
}

static PHP_MINFO_FUNCTION(shmbloom)
{
    php_info_print_table_start();
    php_info_print_table_row(2, "shmbloom support", "enabled");
    php_info_print_table_row(2, "Library version", shmbloom_version());
    php_info_print_table_row(2, "Probe", shmbloom_probe_name());
    php_info_print_table_end();
    print_filters();
    DISPLAY_INI_ENTRIES();
}

static const zend_module_dep dependencies[] = {ZEND_MOD_REQUIRED("spl") ZEND_MOD_END};

static zend_module_entry shmbloom_module_entry = {
    STANDARD_MODULE_HEADER_EX,
    NULL,
    dependencies,
    "shmbloom",
    NULL,
    PHP_MINIT(shmbloom),
    PHP_MSHUTDOWN(shmbloom),
    PHP_RINIT(shmbloom),
    NULL,
    PHP_MINFO(shmbloom),
    SHMBLOOM_VERSION,
    PHP_MODULE_GLOBALS(shmbloom),
    start_thread,
    end_thread,
    NULL,
    STANDARD_MODULE_PROPERTIES_EX,
};

#ifdef ZTS
ZEND_TSRMLS_CACHE_DEFINE()
#endif

ZEND_DLEXPORT zend_module_entry *get_module(void);
ZEND_GET_MODULE(shmbloom)
