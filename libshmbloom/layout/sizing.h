/* The error rate of the layout, and the size that a rate needs. Pure functions. */
#ifndef SHMBLOOM_SIZING_H
#define SHMBLOOM_SIZING_H

#include "segment/format.h"

/* The geometry of a layer whose expected rate, when it is full, is `rate`. */
struct layer_spec sizing_layer(uint64_t capacity, double rate, bool counting);

/* The expected rate of a layer that holds `keys` keys. */
double sizing_rate(const struct layer_spec *spec, uint64_t keys);

/* Whether 64-bit hashes of so many keys collide rarely enough for the rate. */
bool sizing_is_attainable(uint64_t capacity, double rate);

/* `asked` rounded up or, if that is 0, the default for the capacity (0 if unknown). */
uint64_t sizing_journal_slots(uint64_t asked, uint64_t capacity);

#endif
