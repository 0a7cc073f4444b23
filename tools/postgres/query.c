#include "postgres/query.h"

#define BYTEA_OID 17
#define MOST_COLUMNS 64

static bool take_row(const PGresult *row, row_fn *take, void *context, struct problem *problem)
{
    struct shmbloom_key values[MOST_COLUMNS];
    unsigned char *decoded[MOST_COLUMNS];
    int count = PQnfields(row);
    if (count > MOST_COLUMNS)
        return problem_set(problem, true, "a query has more than %d columns.", MOST_COLUMNS);
    bool is_whole = true;
    for (int i = 0; i < count; i++) {
        const char *text = PQgetisnull(row, 0, i) ? NULL : PQgetvalue(row, 0, i);
        values[i] = (struct shmbloom_key){text, (size_t)PQgetlength(row, 0, i)};
        decoded[i] = NULL;
        if (text && PQftype(row, i) == BYTEA_OID) {
            decoded[i] = PQunescapeBytea((const unsigned char *)text, &values[i].len);
            values[i].data = decoded[i];
            is_whole = is_whole && decoded[i];
        }
    }
    bool is_taken = is_whole && take(context, values, (size_t)count);
    for (int i = 0; i < count; i++)
        PQfreemem(decoded[i]);
    return is_taken || problem_set(problem, false, "a row from PostgreSQL could not be used.");
}

static bool take_rows(struct pg_connection *connection, row_fn *take, void *context,
                      struct problem *problem)
{
    for (PGresult *result; pg_next_result(connection, &result, problem);) {
        if (!result)
            return true;
        bool is_taken = PQntuples(result) == 0 || take_row(result, take, context, problem);
        PQclear(result);
        if (!is_taken) {
            pg_abandon(connection);
            break;
        }
    }
    return false;
}

bool pg_query(struct pg_connection *connection, const char *sql, row_fn *take, void *context,
              struct problem *problem)
{
    connection->silence_ms = (int64_t)PG_LONG_SILENCE * connection->timeout_ms;
    bool is_whole = pg_sent(connection, PQsendQuery(connection->server, sql), problem) &&
                    pg_sent(connection, PQsetSingleRowMode(connection->server), problem) &&
                    take_rows(connection, take, context, problem);
    connection->silence_ms = connection->timeout_ms;
    return is_whole;
}
