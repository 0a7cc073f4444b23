/* A table's column as a source of keys, scanned once. Each function that fails has said why. */
#ifndef OPS_TABLE_SOURCE_H
#define OPS_TABLE_SOURCE_H

#include "input/batch.h"
#include "input/progress.h"
#include "options/database.h"

struct table_source;

/* Connect, and look at the column. If `filter` is not NULL it is given the column's key rule, and
 * may point into the source. */
struct table_source *table_source_open(const struct database_options *database,
                                       struct shmbloom_options *filter);

/* Pass every key to the sink. It obeys the timeout of `limits`, and the signals of common/stop.h.
 */
bool table_source_read(struct table_source *source, const struct input_options *limits,
                       struct progress progress, struct sink *sink);

/* NULL is allowed. */
void table_source_close(struct table_source *source);

#endif
