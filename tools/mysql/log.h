/* The binlog's part of struct backend, which describes these calls. */
#ifndef MYSQL_LOG_H
#define MYSQL_LOG_H

#include "database/database.h"

struct database_log *binlog_open(const struct database_address *address,
                                 const struct column_name *names, size_t count,
                                 struct column_type *types, struct problem *problem);
bool binlog_scan(struct database_log *log, size_t column, keys_fn *take, void *context,
                 struct problem *problem);
void binlog_read(struct database_log *log, const struct log_reader *reader,
                 struct problem *problem);
bool binlog_tip(struct database_log *log, uint64_t *position, struct problem *problem);
void binlog_interrupt(struct database_log *log);
void binlog_close(struct database_log *log);

#endif
