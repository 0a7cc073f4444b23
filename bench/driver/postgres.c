/* The query that a filter saves: a prepared lookup of PostgreSQL's table `known` by its primary
 * key. The argument is the URL of a server that the benchmark has started and filled. */
#include "contender.h"
#include "support.h"

#include <err.h>
#include <libpq-fe.h>
#include <stdlib.h>
#include <unistd.h>

struct database {
    char *url;
    pid_t pid; /* that has connected */
    PGconn *link;
};

static void *remember(const char *url)
{
    struct database *database = support_zeroed(sizeof *database);
    database->url = support_copy(url);
    return database;
}

static size_t rows_of(const struct database *database, PGresult *result, ExecStatusType expected)
{
    if (PQresultStatus(result) != expected)
        errx(EXIT_FAILURE, "PostgreSQL: %s", PQerrorMessage(database->link));
    size_t rows = (size_t)PQntuples(result);
    PQclear(result);
    return rows;
}

static size_t holds(const struct database *database, const struct shmbloom_key *key)
{
    const char *value = key->data;
    int len = (int)key->len, is_binary = 1;
    return rows_of(database, PQexecPrepared(database->link, "look", 1, &value, &len, &is_binary, 1),
                   PGRES_TUPLES_OK);
}

EACH_KEY(check_prepared, holds(self, key))

/* A forked worker needs a connection of its own. */
static size_t check(void *self, const struct shmbloom_key *keys, size_t count)
{
    struct database *database = self;
    if (database->pid != getpid()) {
        database->pid = getpid();
        database->link = PQconnectdb(database->url);
        rows_of(database,
                PQprepare(database->link, "look", "SELECT 1 FROM known WHERE id = $1", 0, NULL),
                PGRES_COMMAND_OK);
    }
    return check_prepared(self, keys, count);
}

const struct contender contender_postgres = {
    remember,
    .passes = {[PASS_CHECK] = check, [PASS_CHECK_MANY] = check},
};
