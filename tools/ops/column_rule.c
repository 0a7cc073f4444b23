#include "ops/column_rule.h"

#include "collate/learn.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct learnt_collation {
    struct column_type type;
    int fd;
    char path[32];
    struct learnt_collation *next;
};

bool column_types_are_equal(const struct column_type *a, const struct column_type *b)
{
    return a->rule == b->rule &&
           (a->rule != SHMBLOOM_KEY_COLLATION ||
            (a->comparison == b->comparison && a->pads == b->pads &&
             strcmp(a->charset, b->charset) == 0 && strcmp(a->collation, b->collation) == 0 &&
             strcmp(a->version, b->version) == 0));
}

static struct learnt_collation *learn(const struct column_type *type, const struct backend *backend,
                                      const struct database_address *address,
                                      struct problem *problem)
{
    struct learnt_collation *learnt = calloc(1, sizeof *learnt);
    if (!learnt || (learnt->fd = memfd_create("collation", MFD_CLOEXEC)) < 0) {
        problem_set(problem, false, "cannot make a file for the collation: %s.", strerror(errno));
        free(learnt);
        return NULL;
    }
    learnt->type = *type;
    snprintf(learnt->path, sizeof learnt->path, "/proc/self/fd/%d", learnt->fd);
    struct connection *connection = backend->connect(address, problem);
    if (!connection || !collation_learn(backend, connection, type, learnt->fd, problem))
        column_rule_forget(&learnt);
    if (connection)
        backend->disconnect(connection);
    return learnt;
}

bool column_rule_apply(struct shmbloom_options *options, const struct column_type *type,
                       const struct backend *backend, const struct database_address *address,
                       struct learnt_collation **learnt, struct problem *problem)
{
    options->key_rule = type->rule;
    options->collation = NULL;
    if (type->rule != SHMBLOOM_KEY_COLLATION)
        return true;
    while (*learnt && !column_types_are_equal(&(*learnt)->type, type))
        learnt = &(*learnt)->next;
    if (!*learnt && !(*learnt = learn(type, backend, address, problem)))
        return false;
    options->collation = (*learnt)->path;
    return true;
}

void column_rule_forget(struct learnt_collation **learnt)
{
    while (*learnt) {
        struct learnt_collation *first = *learnt;
        *learnt = first->next;
        close(first->fd);
        free(first);
    }
}
