/* Where a hash's bits lie in a layer: one line in each of its parts, and a pattern for that line.
 * The layer's salt moves every key, so a false positive does not survive a rebuild. */
#ifndef SHMBLOOM_SPOT_H
#define SHMBLOOM_SPOT_H

#include "layout/line.h"
#include "segment/layer.h"

struct spot {
    _Atomic uint64_t *line;
    uint64_t pattern;
};

HOT_INLINE _Atomic uint64_t *spot_part(const struct layer *layer, uint64_t part)
{
    return layer_words(layer) + part * layer->spec.part_lines * LINE_WORDS;
}

/* `from` is the hash for part 0, and the previous part's pattern after that. The first product is
 * one-to-one, so that two keys share all their bits no more often than they share a hash. */
HOT_INLINE struct spot spot_in(const struct layer *layer, uint64_t part, uint64_t from)
{
    __extension__ typedef unsigned __int128 wide;
    uint64_t mixed = (from ^ layer->spec.salt) * layer->multipliers[0];
    uint64_t line = (uint64_t)((wide)mixed * layer->spec.part_lines >> 64);
    wide product = (wide)mixed * layer->multipliers[1];
    return (struct spot){
        .line = spot_part(layer, part) + line * LINE_WORDS,
        .pattern = (uint64_t)(product >> 64) ^ (uint64_t)product,
    };
}

#ifdef PROBE_AVX512
/* The high halves of eight 128-bit products. */
HOT_INLINE __m512i spot_high_halves(__m512i a, uint64_t multiplier)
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

/* spot_in() for many keys, eight at a time where the instruction set allows. */
HOT_INLINE void spot_many(const struct layer *layer, uint64_t part, const uint64_t *from,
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
        _mm512_storeu_si512(patterns + i, spot_high_halves(mixed, layer->multipliers[1]) ^ low);
        _mm512_storeu_si512(lines + i,
                            spot_high_halves(mixed, layer->spec.part_lines) * LINE_BYTES +
                                (long long)spot_part(layer, part));
    }
#endif
    for (; i < count; i++) {
        struct spot spot = spot_in(layer, part, from[i]);
        lines[i] = spot.line;
        patterns[i] = spot.pattern;
    }
}

HOT_INLINE void spot_prefetch(struct spot spot)
{
    __builtin_prefetch((const void *)spot.line);
}

HOT_INLINE bool spot_layer_holds(const struct layer *layer, uint64_t hash)
{
    struct spot spot = spot_in(layer, 0, hash);
    for (uint64_t part = 1; unlikely(part < layer->spec.lines_per_key); part++) {
        if (!line_holds(spot.line, spot.pattern))
            return false;
        spot = spot_in(layer, part, spot.pattern);
    }
    return line_holds(spot.line, spot.pattern);
}

#endif
