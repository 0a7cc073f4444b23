/* What must stay as it is for the stream to carry every new row of a column.
 *
 * The stream is silent about changes of definition: a partition that is attached with its rows, a
 * table that is renamed into place or rewritten, a publication that loses a table. So they are
 * found in the catalogue. The fingerprint sums up the rows that matter there, each with the
 * transaction that wrote it, so that a change that has been undone still shows. */
#ifndef POSTGRES_DEFINITION_H
#define POSTGRES_DEFINITION_H

#include "postgres/column.h"

struct pg_definition {
    struct pg_column column;
    /* The table, its partitions and heirs, and the tables that it is a partition of, under whose
     * number its rows may be sent. An SQL array of their OIDs. */
    char *family;
    char *fingerprint_sql; /* an expression */
    char *fingerprint;     /* its value when the rest was read */
};

/* The parts agree only within a repeatable-read transaction. Free the definition even if this
 * fails. */
bool pg_definition_read(struct pg_definition *definition, struct pg_connection *connection,
                        struct column_name name, struct problem *problem);
void pg_definition_free(struct pg_definition *definition);

/* Fails unless the fingerprint that was taken now is the same. */
bool pg_definition_holds(const struct pg_definition *definition, const char *fingerprint,
                         struct problem *problem);

#endif
