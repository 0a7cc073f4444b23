#include "key/hash.h"

#define FOLD_BLOCK_BYTES 256

__attribute__((flatten)) uint64_t hash_long(const void *key, size_t len, uint64_t seed)
{
    return XXH3_64bits_withSeed(key, len, seed);
}

/* ASCII only and whatever the locale, since every process must agree. */
static void fold(unsigned char *to, const unsigned char *from, size_t len)
{
    for (size_t i = 0; i < len; i++)
        to[i] = (unsigned char)(from[i] | ((unsigned char)(from[i] - 'A') < 26 ? 0x20 : 0));
}

static OUT_OF_LINE uint64_t hash_folded_in_blocks(const unsigned char *key, size_t len,
                                                  uint64_t seed)
{
    unsigned char block[FOLD_BLOCK_BYTES];
    XXH3_state_t stream = {0};
    XXH3_64bits_reset_withSeed(&stream, seed);
    for (size_t done = 0; done < len; done += sizeof block) {
        size_t step = len - done < sizeof block ? len - done : sizeof block;
        fold(block, key + done, step);
        XXH3_64bits_update(&stream, block, step);
    }
    return XXH3_64bits_digest(&stream);
}

uint64_t hash_folded(const void *key, size_t len, uint64_t seed)
{
    unsigned char block[FOLD_BLOCK_BYTES];
    if (len > sizeof block)
        return hash_folded_in_blocks(key, len, seed);
    fold(block, key, len);
    return hash_long(len ? block : NULL, len, seed);
}
