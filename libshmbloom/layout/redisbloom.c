/* The bits that RedisBloom picks for a key, with its 64-bit hashing. */
#include "key/murmur.h"
#include "layout/frozen.h"

#define FIRST_SEED UINT64_C(0xc6a4a7935bd1e995)

bool redisbloom_holds(struct frozen_shape shape, const uint8_t *bytes, struct shmbloom_key key)
{
    uint64_t start = murmur2(key.data, key.len, FIRST_SEED);
    uint64_t step = murmur2(key.data, key.len, start);
    for (uint64_t i = 0; i < shape.hashes; i++) {
        uint64_t bit = (start + i * step) % shape.bits;
        if (!(bytes[bit / 8] >> bit % 8 & 1))
            return false;
    }
    return true;
}
