#include "mysql/compressed.h"

#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>

/* The most that max_allowed_packet can be. */
#define LONGEST_EVENT (UINT64_C(1) << 30)
#define EVENT_SIZE_OFFSET 9

enum {
    FIELD_END = 0,
    FIELD_COMPRESSION = 2,
    COMPRESSION_ZSTD = 0,
    COMPRESSION_NONE = 255,
};

/* Its first byte is 0x80, for zlib, plus the number of bytes of a big-endian length. */
void *inflate_event_part(struct cursor *part)
{
    uint64_t length_bytes = cursor_number(part, 1) - 0x80;
    uLongf expected = 0;
    if (length_bytes < 1 || length_bytes > 4)
        cursor_break(part);
    while (part->left && length_bytes--)
        expected = expected << 8 | cursor_number(part, 1);
    uLongf len = expected;
    uint8_t *bytes = part->left && len <= LONGEST_EVENT ? malloc(len + 1) : NULL;
    if (bytes && uncompress(bytes, &len, part->at, part->left) == Z_OK && len == expected) {
        *part = (struct cursor){bytes, len};
        return bytes;
    }
    free(bytes);
    cursor_break(part);
    return NULL;
}

struct unpacker {
    ZSTD_DCtx *zstd;
    ZSTD_inBuffer in;
    bool is_at_frame_end;
    uint8_t *event;
    size_t room;
};

/* Fill the event's bytes from `start` to `end`, and return how far that got. */
static size_t unpack(struct unpacker *unpacker, size_t start, size_t end)
{
    if (end > unpacker->room) {
        uint8_t *larger = realloc(unpacker->event, end);
        if (!larger)
            return SIZE_MAX;
        unpacker->event = larger;
        unpacker->room = end;
    }
    ZSTD_outBuffer out = {unpacker->event, end, start};
    while (out.pos < end && !(unpacker->is_at_frame_end && unpacker->in.pos == unpacker->in.size)) {
        size_t progress = out.pos + unpacker->in.pos;
        size_t status = ZSTD_decompressStream(unpacker->zstd, &out, &unpacker->in);
        if (ZSTD_isError(status) || out.pos + unpacker->in.pos == progress)
            return SIZE_MAX;
        unpacker->is_at_frame_end = status == 0;
    }
    return out.pos;
}

static uint64_t size_of_event(struct cursor event)
{
    cursor_take(&event, EVENT_SIZE_OFFSET);
    return cursor_number(&event, 4);
}

static bool unpack_events(struct unpacker *unpacker, bool (*take)(void *, struct cursor),
                          void *context)
{
    size_t len;
    while ((len = unpack(unpacker, 0, EVENT_HEADER_BYTES)) == EVENT_HEADER_BYTES) {
        uint64_t size = size_of_event((struct cursor){unpacker->event, len});
        if (size < len || size > LONGEST_EVENT || unpack(unpacker, len, size) != size ||
            !take(context, (struct cursor){unpacker->event, size}))
            return false;
    }
    return len == 0;
}

static bool split_events(struct cursor events, bool (*take)(void *, struct cursor), void *context)
{
    while (events.left) {
        uint64_t size = size_of_event(events);
        if (size < EVENT_HEADER_BYTES || size > events.left ||
            !take(context, cursor_take(&events, size)))
            return false;
    }
    return true;
}

bool unpack_transaction(struct cursor payload, bool (*take)(void *context, struct cursor event),
                        void *context)
{
    uint64_t compression = UINT64_MAX;
    for (uint64_t field; (field = cursor_packed(&payload)) != FIELD_END;) {
        struct cursor value = cursor_take(&payload, cursor_packed(&payload));
        if (field == FIELD_COMPRESSION)
            compression = cursor_packed(&value);
    }
    if (payload.is_broken || compression != COMPRESSION_ZSTD)
        return !payload.is_broken && compression == COMPRESSION_NONE &&
               split_events(payload, take, context);
    struct unpacker unpacker = {ZSTD_createDCtx(), {payload.at, payload.left}};
    bool is_read = unpacker.zstd && unpack_events(&unpacker, take, context);
    ZSTD_freeDCtx(unpacker.zstd);
    free(unpacker.event);
    return is_read;
}
