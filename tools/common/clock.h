/* The tool's two clocks. */
#ifndef COMMON_CLOCK_H
#define COMMON_CLOCK_H

#include <stdint.h>

/* For timeouts and intervals: it is never set. */
int64_t monotonic_now_ms(void);

/* Since 1970. It may be set back. */
int64_t wall_now_ms(void);

#endif
