/* MariaDB's compressed events and MySQL's compressed transactions. */
#ifndef MYSQL_COMPRESSED_H
#define MYSQL_COMPRESSED_H

#include "mysql/cursor.h"

#define EVENT_HEADER_BYTES 19

/* Replace the compressed part of an event of MariaDB's by what it holds. Returns the memory to
 * free, or NULL, with the cursor broken. */
void *inflate_event_part(struct cursor *part);

/* Pass each event of a transaction payload to `take`, holding one at a time. False if the payload
 * cannot be read or `take` returns false. */
bool unpack_transaction(struct cursor payload, bool (*take)(void *context, struct cursor event),
                        void *context);

#endif
