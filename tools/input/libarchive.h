/* libarchive, which is loaded only when there is something to unpack. Linked in the usual way, it
 * and the libraries that it needs would double the time that every command takes to start. */
#ifndef INPUT_LIBARCHIVE_H
#define INPUT_LIBARCHIVE_H

#include <archive.h>
#include <archive_entry.h>
#include <stdbool.h>

#define LIBARCHIVE_CALLS(CALL)               \
    CALL(entry_filetype)                     \
    CALL(entry_pathname)                     \
    CALL(error_string)                       \
    CALL(read_data)                          \
    CALL(read_free)                          \
    CALL(read_new)                           \
    CALL(read_next_header)                   \
    CALL(read_open)                          \
    CALL(read_support_filter_bzip2)          \
    CALL(read_support_filter_xz)             \
    CALL(read_support_filter_zstd)           \
    CALL(read_support_format_empty)          \
    CALL(read_support_format_raw)            \
    CALL(read_support_format_tar)            \
    CALL(read_support_format_zip_streamable) \
    CALL(set_error)

#define LIBARCHIVE_MEMBER(name) __typeof__(archive_##name) *(name);

/* libarchive.read_new() is archive_read_new(), and so on. */
extern struct libarchive {
    LIBARCHIVE_CALLS(LIBARCHIVE_MEMBER)
} libarchive;

/* Returns false once it has said why. */
bool libarchive_load(void);

#endif
