/* Working out a table's delimiter, header and key columns from its first lines. A wrong guess would
 * lose every key, so whatever has two readings is an error. */
#ifndef INPUT_LAYOUT_H
#define INPUT_LAYOUT_H

#include "input/rows.h"
#include "input/sample.h"

struct layout {
    struct dialect dialect;
    size_t columns[FORMAT_MOST_COLUMNS]; /* of the key, from 0 */
    size_t column_count;
    size_t last_column; /* the greatest of them */
    size_t width;
    bool has_names;       /* the columns were found in a header */
    uint64_t header_line; /* this line and those before it hold no keys; may be 0 */
    char problem[1024];   /* why there is no layout */
};

bool layout_find(struct layout *layout, const struct sample *sample, const struct format *format);

/* Whether no delimiter splits most of the lines. Otherwise `problem` lists the columns. */
bool layout_is_list(struct layout *layout, const struct sample *sample);

#endif
