/* JSON Lines: the keys are fields of the object on each line, or the lines' strings and numbers. */
#ifndef INPUT_JSONL_H
#define INPUT_JSONL_H

#include "input/fields.h"
#include "input/lines.h"

/* NULL if there is no memory. */
struct parser *jsonl_new(const struct destination *to);

#endif
