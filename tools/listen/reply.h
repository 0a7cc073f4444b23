/* Writing replies, in RESP2 or RESP3. */
#ifndef LISTEN_REPLY_H
#define LISTEN_REPLY_H

#include "listen/buffer.h"

#include <stdint.h>

struct replies {
    struct buffer buffer;
    bool is_resp3;
};

void reply_simple(struct replies *out, const char *text);
void reply_integer(struct replies *out, int64_t value);
void reply_bulk(struct replies *out, const void *data, size_t len);
void reply_text(struct replies *out, const char *text);
void reply_null(struct replies *out);

/* In RESP2, an integer. */
void reply_boolean(struct replies *out, bool value);

/* The text starts with its code, such as ERR. Control characters become blanks. */
void reply_error(struct replies *out, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Only the head: the elements follow. In RESP2 a map is an array of names and values in turn. */
void reply_array(struct replies *out, size_t count);
void reply_map(struct replies *out, size_t pairs);

#endif
