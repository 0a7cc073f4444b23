/* Streaming the rows of any SQL. */
#ifndef POSTGRES_QUERY_H
#define POSTGRES_QUERY_H

#include "postgres/connection.h"

/* If `take` stops it, the connection is abandoned. */
bool pg_query(struct pg_connection *connection, const char *sql, row_fn *take, void *context,
              struct problem *problem);

#endif
