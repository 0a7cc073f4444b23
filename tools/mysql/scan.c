#include "mysql/scan.h"

#include "mysql/keys.h"

static bool take_row(void *buffer, const struct shmbloom_key *values, size_t count)
{
    return count == 1 && (!values->data || key_buffer_add(buffer, *values));
}

static bool scan_at(const char *isolation, struct session *session, const struct key_column *column,
                    keys_fn *take, void *context, struct problem *problem)
{
    struct key_buffer buffer = {take, context};
    return session_queryf(session, take_row, &buffer, problem,
                          "SET SESSION TRANSACTION ISOLATION LEVEL %s; SELECT %s%s FROM %s",
                          isolation, quoted_name(column->name).text,
                          column->is_zero_filled ? " + 0" : "", column->table_sql) &&
           (key_buffer_flush(&buffer) || problem_set(problem, false, "the scan was stopped."));
}

bool scan_committed(struct session *session, const struct key_column *column, keys_fn *take,
                    void *context, struct problem *problem)
{
    return scan_at("READ COMMITTED", session, column, take, context, problem);
}

/* A transaction is in the binlog before others see it: briefly at any commit, for long while a
 * semi-synchronous replica is awaited, and for any time after XA PREPARE. Such a transaction has
 * written its rows and holds their locks. If it is still open when the first pass ends, that pass
 * has read them; otherwise the second does. The first alone would miss a row whose deletion is
 * later rolled back. */
bool scan_logged(struct session *session, const struct key_column *column, keys_fn *take,
                 void *context, struct problem *problem)
{
    return scan_at("READ UNCOMMITTED", session, column, take, context, problem) &&
           scan_committed(session, column, take, context, problem);
}
