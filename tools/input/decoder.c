#include "input/decoder.h"

#include <errno.h>
#include <string.h>

#define ANY_BYTE '?'
#define BYTES(text) text, sizeof(text) - 1

/* Where one begins with another, the longer comes first. */
static const struct signature {
    const char *bytes;
    size_t len;
    const char *encoding; /* NULL for packed data */
} signatures[] = {
    {BYTES("\x1f\x8b\x08")},     /* gzip */
    {BYTES("\x28\xb5\x2f\xfd")}, /* zstd */
    {BYTES("\x50\x2a\x4d\x18")}, /* zstd, as pzstd writes it */
    {BYTES("\xfd\x37zXZ\0")},    /* xz */
    {BYTES("BZh?1AY&SY")},       /* bzip2 */
    {BYTES("PK\x03\x04")},       /* zip */
    {BYTES("PK\x05\x06")},       /* zip, with no file */
    {BYTES("\xef\xbb\xbf"), "UTF-8"},
    {BYTES("\xff\xfe\0\0"), "UTF-32LE"},
    {BYTES("\0\0\xfe\xff"), "UTF-32BE"},
    {BYTES("\xff\xfe"), "UTF-16LE"},
    {BYTES("\xfe\xff"), "UTF-16BE"},
};

/* The first signature that agrees with the bytes so far. It may be longer than they are. */
static const struct signature *find_signature(const struct decoder *decoder)
{
    for (size_t i = 0; i < sizeof signatures / sizeof *signatures; i++) {
        const struct signature *signature = &signatures[i];
        size_t same = 0;
        while (same < signature->len && same < decoder->raw_len &&
               (signature->bytes[same] == decoder->raw[same] || signature->bytes[same] == ANY_BYTE))
            same++;
        if (same == signature->len || (same == decoder->raw_len && !decoder->has_ended))
            return signature;
    }
    return NULL;
}

static ssize_t read_more(struct decoder *decoder)
{
    ssize_t got = input_read(decoder->input, decoder->raw + decoder->raw_len,
                             INPUT_READ_BYTES - decoder->raw_len);
    decoder->raw_len += got > 0 ? (size_t)got : 0;
    decoder->has_ended = got == 0;
    return got;
}

bool decoder_knows(const char *encoding)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    return (intptr_t)converter != -1 && iconv_close(converter) == 0;
}

static bool choose_encoding(struct decoder *decoder, const char *marked)
{
    const char *named = decoder->input->options.encoding;
    decoder->marked = decoder->ignores_mark && !named ? NULL : marked;
    decoder->has_begun = true;
    const char *encoding = decoder->marked ? decoder->marked : named;
    if (!encoding || (decoder->marked && strcmp(encoding, "UTF-8") == 0))
        return true;
    decoder->converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)decoder->converter == -1)
        return complain("cannot convert from %s: %s.", shown(encoding).text, strerror(errno));
    decoder->encoding = encoding;
    return true;
}

/* Returns 0 once the first bytes have said how to read the rest, or else INPUT_*. */
static ssize_t begin(struct decoder *decoder)
{
    for (;;) {
        const struct signature *signature = find_signature(decoder);
        if (signature && signature->len > decoder->raw_len) {
            ssize_t got = read_more(decoder);
            if (got < 0)
                return got;
        } else if (signature && !signature->encoding) {
            if (!input_unpack(decoder->input, decoder->raw, decoder->raw_len))
                return INPUT_FAILED;
            decoder->raw_len = 0;
            decoder->has_ended = false;
        } else {
            return choose_encoding(decoder, signature ? signature->encoding : NULL) ? 0
                                                                                    : INPUT_FAILED;
        }
    }
}

static ssize_t convert(struct decoder *decoder, char *to)
{
    size_t room = INPUT_READ_BYTES;
    for (;;) {
        char *from = decoder->raw;
        bool invalid =
            iconv(decoder->converter, &from, &decoder->raw_len, &to, &room) == (size_t)-1 &&
            errno == EILSEQ;
        memmove(decoder->raw, from, decoder->raw_len);
        /* A converter may still hold a letter back, in case an accent follows. */
        if (decoder->has_ended && room == INPUT_READ_BYTES)
            iconv(decoder->converter, NULL, NULL, &to, &room);
        if (room < INPUT_READ_BYTES)
            return (ssize_t)(INPUT_READ_BYTES - room);
        if (invalid || decoder->has_ended)
            return decoder->raw_len ? DECODER_UNDECODABLE : 0;
        ssize_t got = read_more(decoder);
        if (got < 0)
            return got;
    }
}

ssize_t decoder_read(struct decoder *decoder, char *to)
{
    ssize_t waiting = decoder->has_begun ? 0 : begin(decoder);
    if (waiting)
        return waiting;
    if (decoder->encoding)
        return convert(decoder, to);
    if (!decoder->raw_len)
        return decoder->has_ended ? 0 : input_read(decoder->input, to, INPUT_READ_BYTES);
    size_t len = decoder->raw_len;
    memcpy(to, decoder->raw, len);
    decoder->raw_len = 0;
    return (ssize_t)len;
}

void decoder_close(struct decoder *decoder)
{
    if (decoder->encoding)
        iconv_close(decoder->converter);
}
