/* PostgreSQL's log, as struct backend describes it. */
#ifndef POSTGRES_LOG_H
#define POSTGRES_LOG_H

#include "database/database.h"

struct database_log *pg_log_open(const struct database_address *address,
                                 const struct column_name *names, size_t count,
                                 struct column_type *types, struct problem *problem);
bool pg_log_scan(struct database_log *opened, size_t column, keys_fn *take, void *context,
                 struct problem *problem);
void pg_log_read(struct database_log *opened, const struct log_reader *reader,
                 struct problem *problem);
bool pg_log_tip(struct database_log *opened, uint64_t *position, struct problem *problem);
void pg_log_interrupt(struct database_log *log);
void pg_log_close(struct database_log *opened);

#endif
