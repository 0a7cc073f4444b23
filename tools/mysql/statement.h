/* Judging a statement that the binlog holds as text. In doubt, it may have changed the table. */
#ifndef MYSQL_STATEMENT_H
#define MYSQL_STATEMENT_H

#include "mysql/column.h"
#include "mysql/cursor.h"

struct statement {
    struct cursor text; /* in its client's character set */
    struct cursor default_schema;
    struct cursor status; /* MySQL's status variables; empty for MariaDB */
};

enum statement_effect {
    STATEMENT_UNRELATED,
    STATEMENT_MAY_REDEFINE,
    STATEMENT_MAY_WRITE,
};

enum statement_effect statement_judge(const struct statement *statement,
                                      const struct key_column *column);

/* Whether a name in the binlog, in UTF-8, is this one of the column's. */
bool is_logged_name(struct cursor logged, const char *name, const struct key_column *column);

/* Whether it has only ASCII letters, digits, _, $ and -, which every client spells alike. */
bool is_plain_name(const char *name);

#endif
