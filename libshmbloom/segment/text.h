/* Text in a header, where others may read it while it is written. They may get a mix of two texts,
 * but always a string. */
#ifndef SHMBLOOM_TEXT_H
#define SHMBLOOM_TEXT_H

#include <stdatomic.h>
#include <stdint.h>
#include <string.h>

/* `bytes` is the size of both sides, and a multiple of 8. */
static inline void text_store(_Atomic uint64_t *words, const char *text, size_t bytes)
{
    for (size_t i = 0; i < bytes / sizeof *words; i++) {
        uint64_t word;
        memcpy(&word, text + i * sizeof word, sizeof word);
        atomic_store(&words[i], word);
    }
}

static inline void text_load(char *text, const _Atomic uint64_t *words, size_t bytes)
{
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        memcpy(text + i * sizeof *words, &(uint64_t){atomic_load(&words[i])}, sizeof *words);
    text[bytes - 1] = '\0';
}

#endif
