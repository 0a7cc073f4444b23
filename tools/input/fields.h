/* Making a key of one field or several, for every format. */
#ifndef INPUT_FIELDS_H
#define INPUT_FIELDS_H

#include "input/format.h"
#include "input/spelling.h"

/* Where the keys of an input go. */
struct destination {
    const char *label; /* of the input, for messages */
    const struct format *format;
    struct sink *sink;
};

struct field {
    struct shmbloom_key text; /* its `data` is NULL if there is no value */
    unsigned spellings;
};

/* Put the key of the record that starts on this line. If no field has a value, there is none.
 * Returns false once it, or the sink, has said why. */
bool fields_put(const struct destination *to, const struct field *fields, size_t count,
                struct shmbloom_key record, uint64_t line);

#endif
