#include "batch.h"

#include <unictype.h>
#include <unistr.h>

#define BYTE_ORDER_MARK 0xfeff
#define ZERO_WIDTH_SPACE 0x200b
#define DOS_END_OF_FILE 0x1a

bool sink_flush(struct sink *sink)
{
    struct batch *batch = &sink->batch;
    sink->keys += batch->count;
    bool ok = !batch->count || !sink->handle || sink->handle(sink->context, batch);
    batch->count = batch->padded_count = 0;
    return ok;
}

bool sink_put_exact(struct sink *sink, const char *key, size_t len)
{
    sink->batch.keys[sink->batch.count++] = (struct shmbloom_key){key, len};
    return sink->batch.count < BATCH_KEYS || sink_flush(sink);
}

static bool is_padding(ucs4_t character)
{
    return uc_is_property_white_space(character) || character == BYTE_ORDER_MARK ||
           character == ZERO_WIDTH_SPACE || character == DOS_END_OF_FILE;
}

struct shmbloom_key batch_trim(const char *text, size_t len)
{
    const uint8_t *start = (const uint8_t *)text;
    const uint8_t *end = start + len;
    ucs4_t character;
    while (start < end) {
        int size = u8_mbtouc(&character, start, (size_t)(end - start));
        if (!is_padding(character))
            break;
        start += size;
    }
    for (const uint8_t *last; (last = u8_prev(&character, end, start)) && is_padding(character);)
        end = last;
    return (struct shmbloom_key){start, (size_t)(end - start)};
}

bool sink_put_text(struct sink *sink, const char *text, size_t len)
{
    struct batch *batch = &sink->batch;
    struct shmbloom_key trimmed = batch_trim(text, len);
    if (trimmed.len == 0)
        return true;
    if (trimmed.len != len) {
        batch->padded[batch->padded_count] = (struct shmbloom_key){text, len};
        batch->padded_index[batch->padded_count++] = (uint16_t)batch->count;
    }
    return sink_put_exact(sink, trimmed.data, trimmed.len);
}
