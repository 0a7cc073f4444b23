/* Shell patterns, with the groups of ksh: @(a|b) is one of those, ?(a) at most one, +(a) one or
 * more, and *(a) any number. musl's fnmatch() has no groups. */
#ifndef INPUT_PATTERN_H
#define INPUT_PATTERN_H

#include <stdbool.h>

/* The pattern must be well formed, so it is never a user's. + and * groups recurse once for each
 * repeat, so give them only short texts. */
bool pattern_matches(const char *pattern, const char *text);

#endif
