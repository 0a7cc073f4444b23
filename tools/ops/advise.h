/* What a database lacks before a column of it can be followed. */
#ifndef OPS_ADVISE_H
#define OPS_ADVISE_H

#include "common/message.h"
#include "options/database.h"

/* Print each finding with its fix, or that all is well. Changes nothing. */
enum exit_status ops_advise(const struct database_options *database);

#endif
