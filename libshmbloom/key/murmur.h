/* Two of Austin Appleby's MurmurHash functions, with which imported layers were filled. */
#ifndef SHMBLOOM_MURMUR_H
#define SHMBLOOM_MURMUR_H

#include <stddef.h>
#include <stdint.h>

/* MurmurHash64A. */
uint64_t murmur2(const void *key, size_t len, uint64_t seed);

/* MurmurHash3 x64 128 with the seed 0. It takes its input in pieces, so that a check can convert a
 * key of any length without allocating. Start with zeros. */
struct murmur3 {
    uint64_t halves[2]; /* the result, after murmur3_finish() */
    uint64_t block[2];
    uint64_t len;
};

void murmur3_feed(struct murmur3 *state, const void *bytes, size_t len);
void murmur3_finish(struct murmur3 *state);

#endif
