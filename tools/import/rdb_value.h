/* The encodings of Redis's RDB format: lengths, strings, and the values that are made of them. */
#ifndef IMPORT_RDB_VALUE_H
#define IMPORT_RDB_VALUE_H

#include "import/bytes.h"

#define RDB_TYPE_MODULE 7

/* Each field of a module's value starts with one of these. */
enum rdb_field {
    RDB_FIELD_END,
    RDB_FIELD_SIGNED,
    RDB_FIELD_UNSIGNED,
    RDB_FIELD_FLOAT,
    RDB_FIELD_DOUBLE,
    RDB_FIELD_STRING,
};

/* Returns false. */
bool rdb_refuse_damage(struct bytes *bytes);

uint64_t rdb_length(struct bytes *bytes);

/* A string in new memory, or NULL. */
void *rdb_string(struct bytes *bytes, uint64_t *len);

/* What follows this type or opcode, for rdb_skip(); NULL if it is not known. A value's key comes
 * before that. */
const char *rdb_pattern(uint8_t type);

/* Pass over what the pattern describes:
 *
 *     l   a length        1 to 9   so many bytes      m      a module's fields
 *     s   a string        d        a number as text   (...)  a length, and so many of these
 */
void rdb_skip(struct bytes *bytes, const char *pattern);

#endif
