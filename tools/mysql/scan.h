/* Reading every key of a column. */
#ifndef MYSQL_SCAN_H
#define MYSQL_SCAN_H

#include "mysql/column.h"

/* The keys that are committed when it starts. */
bool scan_committed(struct client *client, const struct key_column *column, keys_fn *take,
                    void *context, struct problem *problem);

/* Those, and the keys of every transaction that is in the binlog when it starts but commits later.
 * It may also give keys that never commit. For InnoDB only. */
bool scan_logged(struct client *client, const struct key_column *column, keys_fn *take,
                 void *context, struct problem *problem);

#endif
