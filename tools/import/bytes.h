/* Reading a binary input piece by piece. The first failure says why. After it every read gives
 * zeros, so a parser need only look at `failed` in its loops and at its end. */
#ifndef IMPORT_BYTES_H
#define IMPORT_BYTES_H

#include "input/input.h"

#define BYTES_BUFFERED 65536

/* Zero but for `input`, which has been started, it is at the beginning. */
struct bytes {
    struct input *input;
    bool failed;
    uint64_t crc; /* Redis's CRC-64, of the bytes before `summed` */
    size_t summed;
    size_t at;
    size_t end;
    uint8_t buffer[BYTES_BUFFERED];
};

/* Say what is wrong with the input, unless something has been said. Returns false. */
bool bytes_refuse(struct bytes *bytes, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* `to` may be NULL, to pass over them. */
bool bytes_read(struct bytes *bytes, void *to, uint64_t len);

/* The same into new memory, which grows as they come, since `len` may be a lie. Or NULL. */
void *bytes_read_new(struct bytes *bytes, uint64_t len);

/* Numbers of up to 8 bytes. */
uint64_t bytes_little_endian(struct bytes *bytes, size_t len);
uint64_t bytes_big_endian(struct bytes *bytes, size_t len);

/* Of all that has been read. */
uint64_t bytes_crc(struct bytes *bytes);

/* Whether all went well, and nothing follows. */
bool bytes_finish(struct bytes *bytes);

#endif
