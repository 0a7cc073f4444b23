#include "postgres/column.h"

#include "common/message.h"

#include <stdio.h>
#include <string.h>

/* These numbers are the same on every server. */
enum type_oid {
    BYTEA = 17,
    INT8 = 20,
    INT2 = 21,
    INT4 = 23,
    TEXT = 25,
    BPCHAR = 1042,
    VARCHAR = 1043,
    NUMERIC = 1700,
    UUID = 2950,
};

#define MOST_NUMERIC_DIGITS 18

/* Of the table ($1, split at its first dot) and column ($2): one row, or none if there is no such
 * table. `base` goes through domains to the type beneath. It reads only the catalogue's tables,
 * since functions such as to_regclass() do not keep to the transaction's snapshot. */
static const char find_sql[] =
    "WITH RECURSIVE wanted AS ("
    "  SELECT substr($1, strpos($1, '.') + 1) AS name,"
    "    CASE WHEN strpos($1, '.') > 0 THEN ARRAY[split_part($1, '.', 1)]"
    "         ELSE current_schemas(false)::text[] END AS schemas),"
    " found AS ("
    "  SELECT c.oid, c.relname, n.nspname, w.schemas FROM wanted w"
    "  JOIN pg_class c ON c.relname = w.name AND c.relkind IN ('r', 'p', 'v', 'm', 'f')"
    "  JOIN pg_namespace n ON n.oid = c.relnamespace AND n.nspname = ANY (w.schemas)"
    "  ORDER BY array_position(w.schemas, n.nspname::text COLLATE \"default\") LIMIT 1),"
    " key AS ("
    "  SELECT a.* FROM found f JOIN pg_attribute a ON a.attrelid = f.oid"
    "  WHERE a.attname = $2::text AND a.attnum > 0 AND NOT a.attisdropped),"
    " base(oid, modifier) AS ("
    "  SELECT atttypid, atttypmod FROM key UNION ALL"
    "  SELECT t.typbasetype, t.typtypmod FROM base b JOIN pg_type t USING (oid)"
    "  WHERE t.typtype = 'd')"
    "SELECT f.oid AS table_oid, f.relname, f.schemas, k.attname, k.atttypid,"
    "  format('%I.%I', f.nspname, f.relname) AS sql_table, quote_ident(k.attname) AS sql_name,"
    "  b.oid AS base_oid, b.modifier, format_type(b.oid, b.modifier) AS type_name,"
    "  b.typname = 'citext' AND EXISTS ("
    "    SELECT FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid"
    "    WHERE d.classid = 'pg_type'::regclass AND d.objid = b.oid AND d.deptype = 'e'"
    "      AND e.extname = 'citext') AS is_citext,"
    "  NOT o.collisdeterministic AS is_nondeterministic,"
    "  o.collnamespace::regnamespace || '.' || quote_ident(o.collname) AS collation,"
    "  concat_ws(' ', current_setting('server_version_num'), pg_collation_actual_version(o.oid),"
    "    to_hex(hashtext(concat(to_jsonb(o) - 'oid', (SELECT to_jsonb(d)"
    "      - '{oid,datfrozenxid,datminmxid,datacl}'::text[]"
    "      FROM pg_database d WHERE datname = current_database()))))) AS version,"
    "  getdatabaseencoding() AS encoding,"
    "  pg_encoding_max_length(pg_char_to_encoding(getdatabaseencoding())) AS character_bytes "
    "FROM found f LEFT JOIN key k ON true"
    " LEFT JOIN (SELECT b.*, t.typname FROM base b JOIN pg_type t USING (oid)"
    "            WHERE t.typtype <> 'd') b ON true"
    " LEFT JOIN pg_collation o ON o.oid = k.attcollation";

#define COPY_TEXT(to, result, name) \
    ((size_t)snprintf(to, sizeof(to), "%s", pg_text(result, 0, name)) < sizeof(to))

static bool refuse(const struct pg_column *column, const char *reason, const char *detail,
                   struct problem *problem)
{
    return problem_set(problem, true, "the column %s of %s cannot be a key: %s %s.",
                       shown(column->sql_name).text, shown(column->sql_table).text, reason,
                       shown(detail).text);
}

static bool choose_text_rule(const PGresult *found, struct pg_column *column,
                             struct problem *problem)
{
    struct column_type *type = &column->type;
    const char *encoding = pg_text(found, 0, "encoding");
    if (strcmp(encoding, "UTF8") != 0 && pg_number(found, 0, "character_bytes") > 1)
        return refuse(column, "different texts in UTF-8 may be the same text in the encoding",
                      encoding, problem);
    column->kind = PG_TEXT;
    type->pads = pg_number(found, 0, "base_oid") == BPCHAR;
    if (!COPY_TEXT(type->collation, found, "collation") ||
        !COPY_TEXT(type->version, found, "version"))
        return refuse(column, "its collation has too long a name or version,", type->collation,
                      problem);
    if (pg_flag(found, 0, "is_citext")) {
        /* citext's = lowers by the database's collation, whatever the column's is. */
        type->comparison = COMPARES_POSTGRES_LOWERED;
        snprintf(type->collation, sizeof type->collation, "pg_catalog.\"default\"");
    } else if (pg_flag(found, 0, "is_nondeterministic")) {
        type->comparison = COMPARES_POSTGRES_ICU;
    }
    bool is_plain = type->comparison == COMPARES_BYTES && !type->pads;
    type->rule = is_plain ? SHMBLOOM_KEY_BYTES : SHMBLOOM_KEY_COLLATION;
    return is_plain || strcmp(encoding, "SQL_ASCII") != 0 ||
           refuse(column, "its bytes need not be text, since the database's encoding is", encoding,
                  problem);
}

/* The modifier of numeric(precision, scale) is (precision << 16 | scale) + 4. */
static bool is_whole_number(int64_t modifier)
{
    return modifier >= 4 && ((modifier - 4) & 0xffff) == 0 &&
           (modifier - 4) >> 16 <= MOST_NUMERIC_DIGITS;
}

static bool set_rule(struct pg_column *column, enum pg_value_kind kind, enum shmbloom_key_rule rule)
{
    column->kind = kind;
    column->type.rule = rule;
    return true;
}

static bool choose_rule(const PGresult *found, struct pg_column *column, struct problem *problem)
{
    int64_t base = pg_number(found, 0, "base_oid");
    if (base == INT2 || base == INT4 || base == INT8)
        return set_rule(column, PG_INTEGER, SHMBLOOM_KEY_INTEGER);
    if (base == NUMERIC && is_whole_number(pg_number(found, 0, "modifier")))
        return set_rule(column, PG_NUMERIC, SHMBLOOM_KEY_INTEGER);
    if (base == UUID)
        return set_rule(column, PG_UUID, SHMBLOOM_KEY_UUID);
    if (base == BYTEA)
        return set_rule(column, PG_BYTEA, SHMBLOOM_KEY_BYTES);
    if (base == TEXT || base == VARCHAR || base == BPCHAR || pg_flag(found, 0, "is_citext"))
        return choose_text_rule(found, column, problem);
    return problem_set(problem, true,
                       "the column %s of %s cannot be a key: no key rule matches values of the "
                       "type %s as PostgreSQL does.\nChoose a column of an integer type, "
                       "numeric(%d) or narrower, uuid, text, varchar, char, citext or bytea.",
                       shown(column->sql_name).text, shown(column->sql_table).text,
                       shown(pg_text(found, 0, "type_name")).text, MOST_NUMERIC_DIGITS);
}

static bool read_column(const PGresult *found, struct column_name name, struct pg_column *column,
                        struct problem *problem)
{
    if (PQntuples(found) == 0)
        return problem_set(problem, true,
                           "there is no table %s.\nWrite its name as the catalogue has it, without "
                           "quotes, and as SCHEMA.TABLE if it is not on the role's search_path.",
                           shown(name.table).text);
    if (!*pg_text(found, 0, "attname"))
        return problem_set(problem, true, "the table %s has no column %s.", shown(name.table).text,
                           shown(name.column).text);
    *column = (struct pg_column){
        .table_oid = (uint32_t)pg_number(found, 0, "table_oid"),
        .type_oid = (uint32_t)pg_number(found, 0, "atttypid"),
    };
    if (!COPY_TEXT(column->name, found, "attname") ||
        !COPY_TEXT(column->table_name, found, "relname") ||
        !COPY_TEXT(column->schemas, found, "schemas") ||
        !COPY_TEXT(column->sql_name, found, "sql_name") ||
        !COPY_TEXT(column->sql_table, found, "sql_table"))
        return problem_set(problem, true, "the name of %s, or the search_path, is too long.",
                           shown(name.table).text);
    return choose_rule(found, column, problem);
}

bool pg_column_find(struct pg_connection *connection, struct column_name name,
                    struct pg_column *column, struct problem *problem)
{
    const char *values[] = {name.table, name.column, NULL};
    PGresult *found = pg_run_with(connection, find_sql, values, problem);
    bool is_read = found && read_column(found, name, column, problem);
    PQclear(found);
    return is_read;
}
