/* MySQL and MariaDB. A struct connection is a struct session. */
#include "mysql/scan.h"

static struct connection *open_connection(const struct database_address *address,
                                          struct problem *problem)
{
    struct server_url url;
    if (!server_url_read(&url, address, problem))
        return NULL;
    return (struct connection *)session_open(&url, SESSION_QUERY_TIMEOUT_S, problem);
}

static void disconnect(struct connection *connection)
{
    session_close((struct session *)connection);
}

static bool query(struct connection *connection, const char *sql, row_fn *take, void *context,
                  struct problem *problem)
{
    return session_query((struct session *)connection, sql, take, context, problem);
}

static bool describe(struct connection *connection, struct column_name name,
                     struct column_type *type, struct problem *problem)
{
    struct key_column column;
    if (!key_column_read(&column, (struct session *)connection, name, problem))
        return false;
    *type = column.type;
    return true;
}

static bool scan(struct connection *connection, struct column_name name, keys_fn *take,
                 void *context, struct problem *problem)
{
    struct session *session = (struct session *)connection;
    struct key_column column;
    return key_column_read(&column, session, name, problem) &&
           scan_committed(session, &column, take, context, problem);
}

const struct backend mysql_backend = {
    .connect = open_connection,
    .disconnect = disconnect,
    .query = query,
    .describe = describe,
    .scan = scan,
};
