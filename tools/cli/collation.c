/* shmbloom collation */
#include "cli/commands.h"
#include "collate/learn.h"
#include "database/backends.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool needs_collation(const struct column_type *type, const char *column)
{
    const char *rule = type->rule == SHMBLOOM_KEY_INTEGER ? "integer"
                       : type->rule == SHMBLOOM_KEY_UUID  ? "uuid"
                                                          : "bytes";
    return type->rule == SHMBLOOM_KEY_COLLATION ||
           complain("the column %s needs no collation, so no file was written.\n"
                    "Give the filter --key %s.",
                    shown(column).text, rule);
}

static bool learn(const struct database_options *database, int fd)
{
    const struct backend *backend = backend_of_url(database->url);
    if (!backend)
        return false;
    struct database_address address = database_address_of(database);
    struct problem problem;
    struct column_type type;
    struct connection *connection = backend->connect(&address, &problem);
    if (!connection)
        return complain("%s", problem.text);
    bool ok =
        (backend->describe(connection, column_name_of(database), &type, &problem) ||
         complain("%s", problem.text)) &&
        needs_collation(&type, database->column) &&
        (collation_learn(backend, connection, &type, fd, &problem) || complain("%s", problem.text));
    backend->disconnect(connection);
    return ok;
}

static bool cannot_write(const char *path)
{
    return complain("cannot write %s: %s.", shown(path).text, strerror(errno));
}

/* A rebuild may read the file at any time, so it is replaced all at once. It holds no secret. */
static bool replace_file(const char *path, char *temporary, const struct database_options *database)
{
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return complain("%s is not a regular file.", shown(path).text);
    int fd = mkstemp(temporary);
    if (fd < 0)
        return cannot_write(path);
    bool ok = learn(database, fd) &&
              ((fchmod(fd, 0644) == 0 && fsync(fd) == 0 && rename(temporary, path) == 0) ||
               cannot_write(path));
    if (!ok)
        unlink(temporary);
    close(fd);
    return ok;
}

int command_collation(const struct options *options)
{
    const char *path = options->keys[0];
    char *temporary;
    if (!options->database.url) {
        complain("the column is missing: give --database URL --table TABLE --column COLUMN.");
        return EXIT_ERROR;
    }
    if (asprintf(&temporary, "%s.XXXXXX", path) < 0) {
        complain("out of memory.");
        return EXIT_ERROR;
    }
    bool ok = replace_file(path, temporary, &options->database);
    free(temporary);
    if (ok && !options->quiet)
        printf("Wrote %s. Give it to a filter with --collation.\n", shown(path).text);
    return ok ? EXIT_OK : EXIT_ERROR;
}
