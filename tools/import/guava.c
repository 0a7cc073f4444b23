#include "import/guava.h"

#include <math.h>

#define STRATEGY_64_BITS 1

/* Guava stores no count, so it is estimated from the bits. */
static uint64_t estimate_count(const struct shmbloom_frozen_layer *layer)
{
    double bits = (double)layer->bits;
    double fill = fmin(original_layer_fill(layer), 1 - 1 / bits);
    return (uint64_t)round(-log1p(-fill) * bits / layer->hashes);
}

bool guava_read(struct original *original, struct bytes *bytes, enum shmbloom_hashing funnel)
{
    uint64_t strategy = bytes_big_endian(bytes, 1);
    uint32_t hashes = (uint32_t)bytes_big_endian(bytes, 1);
    uint64_t words = bytes_big_endian(bytes, 4);
    if (strategy > STRATEGY_64_BITS || !hashes || !words || words > INT32_MAX)
        return bytes_refuse(bytes, "this is not what Guava's BloomFilter.writeTo() writes.\n"
                                   "Unpack a compressed file first. If Java serialized the filter, "
                                   "read it there and call writeTo().");
    if (strategy != STRATEGY_64_BITS)
        return bytes_refuse(bytes, "it has Guava's early 32-bit hashing, which is not supported.\n"
                                   "Rebuild the filter from its keys.");
    struct shmbloom_frozen_layer *layer = &original->layers[original->count++];
    *layer = (struct shmbloom_frozen_layer){funnel, hashes, 64 * words,
                                            .bytes = bytes_read_new(bytes, 8 * words)};
    if (!layer->bytes || !bytes_finish(bytes))
        return false;
    layer->count = estimate_count(layer);
    /* Guava sizes a filter so that half of its bits are set at capacity. */
    original->capacity = (uint64_t)((double)layer->bits * M_LN2 / hashes);
    original->error_rate = pow(0.5, hashes);
    return true;
}
