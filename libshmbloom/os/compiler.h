/* Hints for the few functions whose instruction count matters. */
#ifndef SHMBLOOM_COMPILER_H
#define SHMBLOOM_COMPILER_H

#define HOT_INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE __attribute__((noinline))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#endif
