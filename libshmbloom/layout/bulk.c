#include "layout/bulk.h"

#include "layout/hot.h"
#include "layout/stream.h"

bool PROBE(insert)(const struct layer *layer, uint64_t hash)
{
    return layer_insert(layer, hash);
}

__attribute__((flatten)) void PROBE(hash_many)(struct hasher hasher,
                                               const struct shmbloom_key *keys, size_t count,
                                               uint64_t *hashes)
{
    for (size_t i = 0; i < count; i++)
        hashes[i] = hash_key(hasher, keys[i].data, keys[i].len);
}

void PROBE(fill)(const struct layer *layer, struct probe_source source, size_t count)
{
    struct stream stream;
    stream.layer = layer;
    stream.hasher = source.hasher;
    stream.holds = NULL;
    stream.watch = (struct watch){0};
    for (size_t done = 0; done < count; done += STREAM_MOST_KEYS) {
        stream.count = count - done < STREAM_MOST_KEYS ? count - done : STREAM_MOST_KEYS;
        stream.keys = source.keys ? source.keys + done : NULL;
        stream.part = 0;
        PROBE(stream)(&stream, source.keys ? NULL : source.hashes + done);
        stream.keys = NULL;
        while (++stream.part < layer->spec.lines_per_key)
            PROBE(stream)(&stream, stream.patterns);
    }
}
