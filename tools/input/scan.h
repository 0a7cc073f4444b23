/* Finding the ends of lines, 64 bytes at a time: memchr() for each line would take longer than all
 * the rest of a rebuild. */
#ifndef KEYS_SCAN_H
#define KEYS_SCAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* scan_ends() may write this many entries beyond those it reports. */
#define SCAN_SLACK 64

struct scan {
    size_t count;
    bool ascii; /* every byte is from 1 to 127 */
};

/* Store the offset of each byte that is `one` or `other`. */
struct scan scan_ends(const char *text, uint32_t len, char one, char other, uint32_t *ends);

#endif
