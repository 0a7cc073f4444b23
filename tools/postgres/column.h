/* Finding a column in the catalogue, and choosing the key rule for its type. */
#ifndef POSTGRES_COLUMN_H
#define POSTGRES_COLUMN_H

#include "postgres/connection.h"
#include "postgres/keys.h"

/* A name of 63 bytes, which may grow threefold as UTF-8, in quotes. */
#define PG_NAME_ROOM 200

struct pg_column {
    uint32_t table_oid;
    uint32_t type_oid;
    enum pg_value_kind kind;
    struct column_type type;
    char name[PG_NAME_ROOM];
    char table_name[PG_NAME_ROOM];
    char schemas[1024]; /* an SQL array of those in which the table was looked for */

    /* Quoted for SQL. The table has its schema. */
    char sql_name[PG_NAME_ROOM];
    char sql_table[2 * PG_NAME_ROOM];
};

/* Fails if there is no such column, or no rule matches its type safely. It takes no lock. */
bool pg_column_find(struct pg_connection *connection, struct column_name name,
                    struct pg_column *column, struct problem *problem);

#endif
