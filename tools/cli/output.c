#include "cli/output.h"

#include <string.h>
#include <unistd.h>

/* stdio takes several times as long for each short key as all the rest of a check. */
struct buffer {
    size_t used;
    char bytes[1 << 16];
};

static void drain(struct buffer *buffer)
{
    fwrite(buffer->bytes, 1, buffer->used, stdout);
    buffer->used = 0;
}

static void put(struct buffer *buffer, const void *bytes, size_t len)
{
    if (len > sizeof buffer->bytes - buffer->used) {
        drain(buffer);
        fwrite(bytes, 1, len, stdout);
        return;
    }
    memcpy(buffer->bytes + buffer->used, bytes, len);
    buffer->used += len;
}

static bool breaks_line(const struct options *options, struct shmbloom_key key)
{
    return !options->reader.nul && (memchr(key.data, '\n', key.len) ||
                                    (!options->reader.exact && memchr(key.data, '\r', key.len)));
}

bool output_keys(const struct options *options, const struct batch *batch, const uint8_t *kinds,
                 const char *const *labels)
{
    struct buffer buffer;
    buffer.used = 0;
    bool terminal = isatty(STDOUT_FILENO);
    char end = options->reader.nul ? '\0' : '\n';
    const struct aliases *padded = &batch->aliases[ALIAS_PADDED];
    size_t next_padded = 0;
    for (size_t i = 0; i < batch->count; i++) {
        struct shmbloom_key key = batch->keys[i];
        if (next_padded < padded->count && padded->index[next_padded] == i)
            key = padded->keys[next_padded++];
        const char *label = labels[kinds[i]];
        if (!label)
            continue;
        put(&buffer, label, strlen(label));
        if (terminal || (!batch->from_lines && breaks_line(options, key))) {
            drain(&buffer);
            message_write_escaped(stdout, key.data, key.len);
        } else {
            put(&buffer, key.data, key.len);
        }
        put(&buffer, &end, 1);
    }
    drain(&buffer);
    return fflush(stdout) == 0 && !ferror(stdout);
}
