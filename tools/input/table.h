/* The keys in one column, or several, of CSV or TSV. */
#ifndef INPUT_TABLE_H
#define INPUT_TABLE_H

#include "input/fields.h"
#include "input/layout.h"

/* The parser's first run of lines must hold the header. NULL if there is no memory. */
struct parser *table_new(const struct destination *to, const struct layout *layout,
                         enum endings endings);

#endif
