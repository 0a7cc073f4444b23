#include "input/scan.h"

struct scan_set scan_set_of(char any, const char *ascii)
{
    /* No byte equals an entry whose low bits are not its index. */
    struct scan_set set = {any, {1}};
    for (; *ascii; ascii++)
        set.by_low_bits[*ascii & 15] = *ascii;
    return set;
}

static struct scan scan_bytes(struct scan scan, const char *text, uint32_t from, uint32_t len,
                              const struct scan_set *set, uint32_t *offsets)
{
    for (uint32_t at = from; at < len; at++) {
        offsets[scan.count] = at;
        scan.count += text[at] == set->any || text[at] == set->by_low_bits[text[at] & 15];
        scan.ascii &= (signed char)text[at] > 0;
    }
    return scan;
}

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,bmi,popcnt")))

static inline AVX2 uint64_t match(__m256i bytes, __m256i any, __m256i by_low_bits, bool needs_any)
{
    __m256i found = _mm256_cmpeq_epi8(bytes, _mm256_shuffle_epi8(by_low_bits, bytes));
    if (needs_any)
        found = _mm256_or_si256(found, _mm256_cmpeq_epi8(bytes, any));
    return (uint32_t)_mm256_movemask_epi8(found);
}

static inline __attribute__((always_inline)) AVX2 struct scan
scan_blocks_for(const char *text, uint32_t len, const struct scan_set *set, uint32_t *offsets,
                bool needs_any)
{
    __m256i any = _mm256_set1_epi8(set->any);
    __m256i by_low_bits =
        _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)set->by_low_bits));
    __m256i least = _mm256_set1_epi8(1);
    size_t count = 0;
    for (uint32_t at = 0; at < len; at += 64) {
        __m256i low = _mm256_loadu_si256((const __m256i *)(text + at));
        __m256i high = _mm256_loadu_si256((const __m256i *)(text + at + 32));
        least = _mm256_min_epi8(least, _mm256_min_epi8(low, high));
        uint64_t found = match(low, any, by_low_bits, needs_any) |
                         match(high, any, by_low_bits, needs_any) << 32;
        uint32_t *to = offsets + count;
        count += (size_t)_mm_popcnt_u64(found);
        /* Six at a time, needed or not: a loop that ended with the last would be mispredicted. */
        do {
            for (int i = 0; i < 6; i++, found &= found - 1)
                *to++ = at + (uint32_t)_tzcnt_u64(found);
        } while (found);
    }
    return (struct scan){count,
                         !_mm256_movemask_epi8(_mm256_cmpgt_epi8(_mm256_set1_epi8(1), least))};
}

static AVX2 struct scan scan_blocks(const char *text, uint32_t len, const struct scan_set *set,
                                    uint32_t *offsets)
{
    bool is_in_table = set->any >= 0 && set->by_low_bits[set->any & 15] == set->any;
    return is_in_table ? scan_blocks_for(text, len, set, offsets, false)
                       : scan_blocks_for(text, len, set, offsets, true);
}
#endif

struct scan scan_for(const struct scan_set *set, const char *text, uint32_t len, uint32_t *offsets)
{
    struct scan scan = {0, true};
    uint32_t done = 0;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi")) {
        done = len - len % 64;
        scan = scan_blocks(text, done, set, offsets);
    }
#endif
    return scan_bytes(scan, text, done, len, set, offsets);
}
