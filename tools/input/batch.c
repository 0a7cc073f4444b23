#include "input/batch.h"

#include "common/message.h"

#include <stdlib.h>
#include <unictype.h>
#include <uninorm.h>
#include <unistr.h>

#define BYTE_ORDER_MARK 0xfeff
#define ZERO_WIDTH_SPACE 0x200b
#define DOS_END_OF_FILE 0x1a

static void add_alias(struct aliases *aliases, size_t index, const void *key, size_t len)
{
    aliases->keys[aliases->count] = (struct shmbloom_key){key, len};
    aliases->index[aliases->count++] = (uint16_t)index;
}

static bool is_no_break_space(const uint8_t *at)
{
    return at[0] == 0xc2 && at[1] == 0xa0;
}

/* Whether it has a no-break space, or what macOS splits off: an accent, a kana's voicing mark or a
 * piece of a Hangul syllable. Normalising every key would take many times as long. */
static bool may_compose(const uint8_t *text, size_t len)
{
    for (const uint8_t *at = text; at < text + len; at++)
        if (*at >= 0xc2 && (*at == 0xcc || *at == 0xcd || is_no_break_space(at) ||
                            (*at == 0xe1 && at[1] >= 0x84 && at[1] <= 0x87) ||
                            (*at == 0xe3 && at[1] == 0x82 && (at[2] == 0x99 || at[2] == 0x9a))))
            return true;
    return false;
}

static bool compose(struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        if (!may_compose(batch->keys[i].data, batch->keys[i].len))
            continue;
        size_t len = 0;
        uint8_t *text =
            u8_normalize(UNINORM_NFC, batch->keys[i].data, batch->keys[i].len, NULL, &len);
        if (!text)
            return complain("out of memory.");
        size_t kept = 0;
        for (size_t at = 0; at < len; at++) {
            bool is_space = is_no_break_space(text + at);
            text[kept++] = is_space ? ' ' : text[at];
            at += is_space;
        }
        add_alias(&batch->aliases[ALIAS_COMPOSED], i, text, kept);
    }
    return true;
}

bool sink_flush(struct sink *sink)
{
    struct batch *batch = &sink->batch;
    struct aliases *composed = &batch->aliases[ALIAS_COMPOSED];
    sink->keys += batch->count;
    bool ok = !batch->count || !sink->handle ||
              ((!sink->may_compose || compose(batch)) && sink->handle(sink->context, batch));
    while (composed->count)
        free((void *)composed->keys[--composed->count].data);
    batch->count = batch->aliases[ALIAS_PADDED].count = 0;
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
    if (trimmed.len != len)
        add_alias(&batch->aliases[ALIAS_PADDED], batch->count, text, len);
    return sink_put_exact(sink, trimmed.data, trimmed.len);
}
