/* A list, with a key on each line. */
#ifndef INPUT_LIST_H
#define INPUT_LIST_H

#include "input/fields.h"
#include "input/lines.h"

/* NULL if there is no memory. */
struct parser *list_new(const struct destination *to, enum endings endings);

#endif
