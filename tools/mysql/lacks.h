/* What keeps a server or a table from being followed. `doctor` lists these, and opening the log
 * refuses for them. Each call returns false only if the server could not be asked. */
#ifndef MYSQL_LACKS_H
#define MYSQL_LACKS_H

#include "database/lacks.h"
#include "mysql/column.h"
#include "mysql/stream.h"

bool lacks_of_server(struct client *client, struct lack_reader reader, struct problem *problem);

/* The two parts of that which may change while the server runs. */
bool lacks_of_replication(struct client *client, struct lack_reader reader,
                          struct problem *problem);
void lacks_of_tip(const struct tip *tip, const struct client *client, struct lack_reader reader);

/* Fills in the column, unless it reports that the user may not read it. */
bool lacks_of_table(struct client *client, struct column_name name, struct key_column *column,
                    struct lack_reader reader, struct problem *problem);

#endif
