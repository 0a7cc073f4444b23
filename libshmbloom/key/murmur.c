#include "key/murmur.h"

#include <string.h>

#define MURMUR2_MULTIPLIER UINT64_C(0xc6a4a7935bd1e995)
#define MURMUR2_SHIFT 47

static uint64_t murmur2_fold(uint64_t value)
{
    return value ^ value >> MURMUR2_SHIFT;
}

uint64_t murmur2(const void *key, size_t len, uint64_t seed)
{
    const unsigned char *at = key;
    uint64_t hash = seed ^ len * MURMUR2_MULTIPLIER;
    for (uint64_t word; len >= sizeof word; at += sizeof word, len -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash ^= murmur2_fold(word * MURMUR2_MULTIPLIER) * MURMUR2_MULTIPLIER;
        hash *= MURMUR2_MULTIPLIER;
    }
    if (len) {
        uint64_t tail = 0;
        memcpy(&tail, at, len);
        hash = (hash ^ tail) * MURMUR2_MULTIPLIER;
    }
    return murmur2_fold(murmur2_fold(hash) * MURMUR2_MULTIPLIER);
}

static uint64_t rotate_left(uint64_t value, unsigned by)
{
    return value << by | value >> (64 - by);
}

/* Mix one word of the block into its half, and clear it. A word of zeros changes nothing. */
static void absorb(struct murmur3 *state, unsigned half)
{
    static const uint64_t multipliers[] = {0x87c37b91114253d5, 0x4cf5ad432745937f};
    state->halves[half] ^=
        rotate_left(state->block[half] * multipliers[half], half ? 33 : 31) * multipliers[!half];
    state->block[half] = 0;
}

static void take_block(struct murmur3 *state)
{
    uint64_t *halves = state->halves;
    absorb(state, 0);
    halves[0] = (rotate_left(halves[0], 27) + halves[1]) * 5 + 0x52dce729;
    absorb(state, 1);
    halves[1] = (rotate_left(halves[1], 31) + halves[0]) * 5 + 0x38495ab5;
}

void murmur3_feed(struct murmur3 *state, const void *bytes, size_t len)
{
    for (size_t done = 0; done < len;) {
        size_t used = state->len % sizeof state->block;
        size_t room = sizeof state->block - used;
        size_t step = len - done < room ? len - done : room;
        memcpy((char *)state->block + used, (const char *)bytes + done, step);
        done += step;
        state->len += step;
        if (step == room)
            take_block(state);
    }
}

static uint64_t avalanche(uint64_t value)
{
    value = (value ^ value >> 33) * 0xff51afd7ed558ccd;
    value = (value ^ value >> 33) * 0xc4ceb9fe1a85ec53;
    return value ^ value >> 33;
}

void murmur3_finish(struct murmur3 *state)
{
    absorb(state, 0);
    absorb(state, 1);
    uint64_t sum = (state->halves[0] ^ state->len) + (state->halves[1] ^ state->len);
    uint64_t second = avalanche(sum + (state->halves[1] ^ state->len));
    state->halves[0] = avalanche(sum) + second;
    state->halves[1] = state->halves[0] + second;
}
