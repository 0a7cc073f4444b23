/* Reading every key of a column. */
#ifndef POSTGRES_SCAN_H
#define POSTGRES_SCAN_H

#include "postgres/column.h"

/* It gives way, and fails, if another session waits for its lock. With `expected`, it fails unless
 * the name still means that column. After a failure the connection may have been abandoned. */
bool pg_scan(struct pg_connection *connection, struct column_name name,
             const struct pg_column *expected, keys_fn *take, void *context,
             struct problem *problem);

#endif
