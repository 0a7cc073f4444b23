#include "import/redisbloom.h"

#include <assert.h>

#define OPTION_NO_ROUNDING 1U
#define OPTION_64_BIT_HASH 4U
#define OPTION_NO_SCALING 8U

#define REBUILD_IT "\nRebuild the filter from its keys."

const char *redisbloom_check(const struct redisbloom_filter *filter)
{
    static_assert(SHMBLOOM_MAX_FROZEN_LAYERS == 29, "the message has this number");
    if (!filter->layers)
        return "the filter has no layers, so it is damaged.";
    if (filter->layers > SHMBLOOM_MAX_FROZEN_LAYERS)
        return "the filter has scaled to more than the 29 layers that can be imported." REBUILD_IT;
    if (!(filter->options & OPTION_64_BIT_HASH))
        return "the filter has RedisBloom's early 32-bit hashing, which is not "
               "supported." REBUILD_IT;
    if (filter->options & ~(uint64_t)(OPTION_NO_ROUNDING | OPTION_64_BIT_HASH | OPTION_NO_SCALING))
        return "the filter has an option that this version does not know." REBUILD_IT;
    return NULL;
}

const char *redisbloom_append(struct original *original, const struct redisbloom_filter *filter,
                              const struct redisbloom_layer *layer)
{
    struct shmbloom_frozen_layer frozen = {SHMBLOOM_REDISBLOOM, (uint32_t)layer->hashes,
                                           layer->bits, layer->items};
    if (!layer->bits || layer->bits > SHMBLOOM_MAX_FROZEN_BITS || !layer->hashes ||
        layer->hashes > SHMBLOOM_MAX_FROZEN_HASHES ||
        layer->bytes != original_layer_bytes(&frozen) ||
        (layer->log2_bits &&
         (layer->log2_bits > 63 || layer->bits != UINT64_C(1) << layer->log2_bits)) ||
        !(layer->error_rate > 0 && layer->error_rate < 1))
        return "the sizes of a layer do not agree, so the filter is damaged.";
    /* A filter that scales gives its first layer half of its rate. */
    if (!original->count)
        original->error_rate = layer->error_rate * (filter->options & OPTION_NO_SCALING ? 1 : 2);
    original->capacity += layer->capacity;
    original->layers[original->count++] = frozen;
    return NULL;
}
