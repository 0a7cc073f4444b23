/* From the tool's options to a back end and what it is given. */
#ifndef DATABASE_BACKENDS_H
#define DATABASE_BACKENDS_H

#include "database/database.h"
#include "options/database.h"

/* The back end for a URL's scheme. NULL once it has said that there is none. */
const struct backend *backend_of_url(const char *url);

struct database_address database_address_of(const struct database_options *options);
struct column_name column_name_of(const struct database_options *options);

#endif
