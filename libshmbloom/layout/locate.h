/* Where a hash's bits lie in a layer: one line in each of its parts, and a pattern for that line.
 * The layer's salt moves every key, so a false positive does not survive a rebuild. */
#ifndef SHMBLOOM_LOCATE_H
#define SHMBLOOM_LOCATE_H

#include "layout/geometry.h"
#include "os/compiler.h"

#include <stddef.h>
#ifdef PROBE_AVX512
#include <immintrin.h>
#endif

struct location {
    _Atomic uint64_t *line;
    uint64_t pattern;
};

HOT_INLINE _Atomic uint64_t *locate_part(const struct layer *layer, uint64_t part)
{
    return layer_words(layer) + part * layer->spec.part_lines * LINE_WORDS;
}

/* `from` is the hash for part 0, and the previous part's pattern after that. The first product is
 * one-to-one, so that two keys share all their bits no more often than they share a hash. */
HOT_INLINE struct location locate(const struct layer *layer, uint64_t part, uint64_t from)
{
    __extension__ typedef unsigned __int128 wide;
    uint64_t mixed = (from ^ layer->spec.salt) * layer->multipliers[0];
    uint64_t line = (uint64_t)((wide)mixed * layer->spec.part_lines >> 64);
    wide product = (wide)mixed * layer->multipliers[1];
    return (struct location){
        .line = locate_part(layer, part) + line * LINE_WORDS,
        .pattern = (uint64_t)(product >> 64) ^ (uint64_t)product,
    };
}

#ifdef PROBE_AVX512
/* The high halves of eight 128-bit products. */
HOT_INLINE __m512i locate_high_halves(__m512i a, uint64_t multiplier)
{
    __m512i b = _mm512_set1_epi64((long long)multiplier);
    __m512i a_high = _mm512_srli_epi64(a, 32);
    __m512i b_high = _mm512_srli_epi64(b, 32);
    __m512i middle = _mm512_add_epi64(_mm512_mul_epu32(a_high, b),
                                      _mm512_srli_epi64(_mm512_mul_epu32(a, b), 32));
    __m512i other =
        _mm512_add_epi64(_mm512_mul_epu32(a, b_high), _mm512_maskz_mov_epi32(0x5555, middle));
    return _mm512_add_epi64(
        _mm512_add_epi64(_mm512_mul_epu32(a_high, b_high), _mm512_srli_epi64(middle, 32)),
        _mm512_srli_epi64(other, 32));
}
#endif

/* locate() for many keys, eight at a time where the instruction set allows. */
HOT_INLINE void locate_many(const struct layer *layer, uint64_t part, const uint64_t *from,
                            size_t count, _Atomic uint64_t **lines, uint64_t *patterns)
{
    size_t i = 0;
#ifdef PROBE_AVX512
    for (; i + 8 <= count; i += 8) {
        __m512i salted = _mm512_loadu_si512(from + i) ^ (long long)layer->spec.salt;
        __m512i mixed =
            _mm512_mullo_epi64(salted, _mm512_set1_epi64((long long)layer->multipliers[0]));
        __m512i low =
            _mm512_mullo_epi64(mixed, _mm512_set1_epi64((long long)layer->multipliers[1]));
        _mm512_storeu_si512(patterns + i, locate_high_halves(mixed, layer->multipliers[1]) ^ low);
        _mm512_storeu_si512(lines + i,
                            locate_high_halves(mixed, layer->spec.part_lines) * LINE_BYTES +
                                (long long)locate_part(layer, part));
    }
#endif
    for (; i < count; i++) {
        struct location at = locate(layer, part, from[i]);
        lines[i] = at.line;
        patterns[i] = at.pattern;
    }
}

HOT_INLINE void location_prefetch(struct location at)
{
    __builtin_prefetch((const void *)at.line);
}

#endif
