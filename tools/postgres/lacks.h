/* What keeps a PostgreSQL server or table from being followed. Each call returns false only if the
 * server could not be asked. */
#ifndef POSTGRES_LACKS_H
#define POSTGRES_LACKS_H

#include "database/lacks.h"
#include "postgres/definition.h"

/* Go on to the table only if this reports nothing: an old server lacks the catalogues. */
bool pg_lacks_of_server(struct pg_connection *connection, struct lack_reader reader,
                        struct problem *problem);

/* Of the setting synchronous_standby_names, which may change while the server runs. */
void pg_lacks_of_standby_names(const struct pg_connection *connection, const char *names,
                               struct lack_reader reader);

bool pg_lacks_of_table(struct pg_connection *connection, const struct pg_definition *definition,
                       struct lack_reader reader, struct problem *problem);

/* All of them, and whether there is room for one more host. */
bool pg_advise(struct pg_connection *connection, struct column_name name, struct lack_reader reader,
               struct problem *problem);

#endif
