/* A scan holds a shared lock on its table's definition. ALTER TABLE, LOCK TABLES or a backup would
 * wait for that, and all of the application's statements would queue behind them. So a long scan
 * looks out for such a waiter, on a second connection, and gives way. */
#ifndef MYSQL_LOOKOUT_H
#define MYSQL_LOOKOUT_H

#include "mysql/column.h"

/* Fill in the first two, and leave the rest 0. */
struct lookout {
    const struct server_url *url;
    const struct key_column *column;
    struct client *client;
    uint64_t rows;
    int64_t due_ms;
    bool has_seen_waiter;
};

/* Call it for each row. It asks the server about ten times a second. */
bool lookout_sees_waiter(struct lookout *lookout);
void lookout_end(struct lookout *lookout);

#endif
