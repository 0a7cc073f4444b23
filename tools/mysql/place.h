/* A place in the binlog. */
#ifndef MYSQL_PLACE_H
#define MYSQL_PLACE_H

#include "mysql/cursor.h"

#define PLACE_OFFSET_BITS 40

struct place {
    uint64_t file; /* the number that its name ends in */
    uint64_t offset;
};

/* The number of a file such as binlog.000042, or 0. */
static inline uint64_t binlog_file_number(struct cursor name)
{
    uint64_t number = 0, scale = 1;
    for (; name.left && scale <= UINT32_MAX * UINT64_C(10); scale *= 10) {
        uint8_t c = name.at[--name.left];
        if (c < '0' || c > '9')
            return c == '.' ? number : 0;
        number += scale * (uint64_t)(c - '0');
    }
    return 0;
}

/* Places as numbers in the same order, for a log that was opened in `first_file`. 0 if the place is
 * out of range. */
static inline uint64_t place_position(struct place place, uint64_t first_file)
{
    uint64_t files = place.file - first_file;
    bool fits = !(files >> (64 - PLACE_OFFSET_BITS)) && !(place.offset >> PLACE_OFFSET_BITS);
    return fits ? files << PLACE_OFFSET_BITS | place.offset : 0;
}

#endif
