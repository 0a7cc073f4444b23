/* Sleeping on a shared word. Both calls work on a read-only mapping, and neither touches the word,
 * so it may even have been unmapped. */
#ifndef SHMBLOOM_FUTEX_H
#define SHMBLOOM_FUTEX_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Sleep while the word is `expected`, for at most this long. True if a wake ended it. */
bool futex_sleep(const _Atomic uint32_t *word, uint32_t expected, int64_t timeout_us);

/* Wake all who sleep on the word. False if there was no one: a wake is not remembered. */
bool futex_wake(const _Atomic uint32_t *word);

#endif
