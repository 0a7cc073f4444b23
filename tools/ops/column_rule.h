/* The key rule that a column's type calls for. */
#ifndef OPS_COLUMN_RULE_H
#define OPS_COLUMN_RULE_H

#include "database/database.h"

/* A list of the collations that have been learnt from one database. NULL is an empty one. */
struct learnt_collation;

bool column_types_are_equal(const struct column_type *a, const struct column_type *b);

/* Give the options the type's rule. A collation that is not in the list is learnt first, on a
 * connection of its own. The options then point into the list. */
bool column_rule_apply(struct shmbloom_options *options, const struct column_type *type,
                       const struct backend *backend, const struct database_address *address,
                       struct learnt_collation **learnt, struct problem *problem);

void column_rule_forget(struct learnt_collation **learnt);

#endif
