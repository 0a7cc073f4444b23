/* What the server's catalogue says of a key column. */
#ifndef MYSQL_COLUMN_H
#define MYSQL_COLUMN_H

#include "mysql/client.h"

struct key_column {
    char schema[NAME_BYTES], table[NAME_BYTES], name[NAME_BYTES]; /* as the server spells them */
    char table_sql[4 * NAME_BYTES + 4];                           /* `schema`.`table` */
    bool folds_names; /* the server ignores the case of those two */
    char created[32]; /* when the table was made, to the second */
    struct column_type type;
    size_t index;        /* among the table's columns, from 0 */
    uint8_t binlog_type; /* an enum enum_field_types */
    bool is_unsigned, is_zero_filled;
    bool defaults_to_null;
    bool may_change_unassigned; /* an update can change it without assigning to it */
    bool is_generated, is_virtual, is_compressed;
};

/* Find the names that the server uses, without asking it. */
bool key_column_name(struct key_column *column, const struct client *client,
                     struct column_name name, struct problem *problem);

/* Waits for a change of the table's definition that is being committed. Fails for a type that no
 * rule matches safely. */
bool key_column_read(struct key_column *column, struct client *client, struct column_name name,
                     struct problem *problem);

/* Whether two readings are of one table, whose key has stayed as it was. */
bool key_column_is_same(const struct key_column *one, const struct key_column *other);

/* schema.table.column, for a message. */
struct column_label {
    char text[256];
};
struct column_label key_column_label(const struct key_column *column);

#endif
