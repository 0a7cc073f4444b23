/* Finding a filter of RedisBloom in an RDB file, or in a reply to DUMP. All of the input is read,
 * since the checksum is at its end. */
#ifndef IMPORT_RDB_H
#define IMPORT_RDB_H

#include "import/bytes.h"
#include "import/original.h"
#include "options/import.h"

/* Of the options, it reads the key and the database. */
bool rdb_read(struct original *original, struct bytes *bytes, const struct import_options *options);

#endif
