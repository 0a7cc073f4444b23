#include "input/scan.h"

static struct scan scan_bytes(struct scan scan, const char *text, uint32_t from, uint32_t len,
                              char one, char other, uint32_t *ends)
{
    for (uint32_t at = from; at < len; at++) {
        ends[scan.count] = at;
        scan.count += text[at] == one || text[at] == other;
        scan.ascii &= (signed char)text[at] > 0;
    }
    return scan;
}

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,bmi,popcnt")))

static inline AVX2 uint64_t match(__m256i bytes, char one, char other)
{
    return (uint32_t)_mm256_movemask_epi8(
        _mm256_or_si256(_mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(one)),
                        _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(other))));
}

static AVX2 struct scan scan_blocks(const char *text, uint32_t len, char one, char other,
                                    uint32_t *ends)
{
    __m256i least = _mm256_set1_epi8(1);
    size_t count = 0;
    for (uint32_t at = 0; at < len; at += 64) {
        __m256i low = _mm256_loadu_si256((const __m256i *)(text + at));
        __m256i high = _mm256_loadu_si256((const __m256i *)(text + at + 32));
        least = _mm256_min_epi8(least, _mm256_min_epi8(low, high));
        uint64_t found = match(low, one, other) | match(high, one, other) << 32;
        uint32_t *to = ends + count;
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
#endif

struct scan scan_ends(const char *text, uint32_t len, char one, char other, uint32_t *ends)
{
    struct scan scan = {0, true};
    uint32_t done = 0;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi")) {
        done = len - len % 64;
        scan = scan_blocks(text, done, one, other, ends);
    }
#endif
    return scan_bytes(scan, text, done, len, one, other, ends);
}
