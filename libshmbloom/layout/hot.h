/* One key and one layer, of whatever layout. These are the hot paths, so they branch where the cold
 * operations of layout.h go through a table. */
#ifndef SHMBLOOM_HOT_H
#define SHMBLOOM_HOT_H

#include "layout/bits.h"
#include "layout/counters.h"

HOT_INLINE bool layer_holds(const struct layer *layer, uint64_t hash)
{
    return unlikely(layer->spec.layout == LAYOUT_COUNTERS) ? counters_hold(layer, hash)
                                                           : bits_hold(layer, hash);
}

/* Put a key into a published layer. True for the one caller that made it present. */
HOT_INLINE bool layer_insert(const struct layer *layer, uint64_t hash)
{
    return unlikely(layer->spec.layout == LAYOUT_COUNTERS) ? counters_raise(layer, hash)
                                                           : bits_insert(layer, hash);
}

/* Whether a key that is present takes up room again. */
HOT_INLINE bool layer_counts_repeats(const struct layer *layer)
{
    return layer->spec.layout == LAYOUT_COUNTERS;
}

#endif
