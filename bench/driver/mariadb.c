/* The query that a filter saves: a prepared lookup of an InnoDB primary key that is in memory.
 * The argument is the socket of a server that the benchmark has started. */
#include "contender.h"
#include "keys.h"
#include "support.h"

#include <err.h>
#include <mysql.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct database {
    char *socket;
    pid_t pid; /* that has connected */
    MYSQL *link;
    MYSQL_STMT *select; /* or NULL */
};

static void run(struct database *database, const char *statement)
{
    if (mysql_query(database->link, statement))
        errx(EXIT_FAILURE, "MariaDB: %s", mysql_error(database->link));
}

static void connect_anew(struct database *database)
{
    database->pid = getpid();
    database->select = NULL;
    database->link = mysql_init(NULL);
    if (!mysql_real_connect(database->link, NULL, NULL, NULL, NULL, 0, database->socket, 0))
        errx(EXIT_FAILURE, "MariaDB: %s", mysql_error(database->link));
    run(database, "CREATE DATABASE IF NOT EXISTS bench");
    run(database, "USE bench");
}

static void *connect_to(const char *socket)
{
    struct database *database = support_zeroed(sizeof *database);
    database->socket = support_copy(socket);
    connect_anew(database);
    return database;
}

static void begin(void *self, const struct sizing *sizing)
{
    (void)sizing;
    run(self, "CREATE OR REPLACE TABLE known (id VARBINARY(1024) PRIMARY KEY) ENGINE InnoDB");
    run(self, "BEGIN");
}

/* A user's file may repeat a key. */
static size_t load(void *self, const struct shmbloom_key *keys, size_t count)
{
    char *statement = support_zeroed(64 + count * (2 * KEYS_LONGEST + 8));
    char *end = stpcpy(statement, "INSERT IGNORE INTO known VALUES ");
    for (size_t i = 0; i < count; i++) {
        end = stpcpy(end, i ? ",(x'" : "(x'");
        end = stpcpy(end + mysql_hex_string(end, keys[i].data, keys[i].len), "')");
    }
    run(self, statement);
    free(statement);
    return 0;
}

static void commit(void *self)
{
    run(self, "COMMIT");
}

/* A forked worker needs a connection of its own. */
static void prepare(struct database *database)
{
    static const char lookup[] = "SELECT 1 FROM known WHERE id = ?";
    if (database->pid != getpid())
        connect_anew(database);
    if (database->select)
        return;
    database->select = mysql_stmt_init(database->link);
    if (mysql_stmt_prepare(database->select, lookup, strlen(lookup)))
        errx(EXIT_FAILURE, "MariaDB: %s", mysql_stmt_error(database->select));
}

static uint64_t bytes(void *self)
{
    struct database *database = self;
    run(database, "ANALYZE TABLE known");
    mysql_free_result(mysql_store_result(database->link));
    run(database, "SELECT data_length FROM information_schema.tables WHERE table_schema = 'bench'");
    MYSQL_RES *rows = mysql_store_result(database->link);
    uint64_t size = strtoull(mysql_fetch_row(rows)[0], NULL, 10);
    mysql_free_result(rows);
    return size;
}

static size_t holds(struct database *database, const struct shmbloom_key *key)
{
    MYSQL_STMT *select = database->select;
    MYSQL_BIND id = {
        .buffer_type = MYSQL_TYPE_BLOB, .buffer = (void *)key->data, .buffer_length = key->len};
    if (mysql_stmt_bind_param(select, &id) || mysql_stmt_execute(select) ||
        mysql_stmt_store_result(select))
        errx(EXIT_FAILURE, "MariaDB: %s", mysql_stmt_error(select));
    return mysql_stmt_num_rows(select);
}

EACH_KEY(check_prepared, holds(self, key))

static size_t check(void *self, const struct shmbloom_key *keys, size_t count)
{
    prepare(self);
    return check_prepared(self, keys, count);
}

const struct contender contender_mariadb = {
    connect_to, begin, commit, bytes, {load, [PASS_CHECK] = check, [PASS_CHECK_MANY] = check},
};
