/* Where a hash's bits lie in a layer: one line in each of its parts, and a pattern for that line.
 * The layer's salt moves every key, so a false positive does not survive a rebuild. */
#ifndef SHMBLOOM_SPOT_H
#define SHMBLOOM_SPOT_H

#include "layer.h"
#include "line.h"

struct spot {
    _Atomic uint64_t *line;
    uint64_t pattern;
};

/* `from` is the hash for part 0, and the previous part's pattern after that. The first product is
 * one-to-one, so that two keys share all their bits no more often than they share a hash. */
HOT_INLINE struct spot spot_of_width(const struct layer *layer, uint64_t part, uint64_t from,
                                     uint64_t line_words)
{
    __extension__ typedef unsigned __int128 wide;
    uint64_t mixed = (from ^ layer->spec.salt) * layer->multipliers[0];
    uint64_t line = (uint64_t)((wide)mixed * layer->spec.part_lines >> 64);
    wide product = (wide)mixed * layer->multipliers[1];
    return (struct spot){
        .line = layer_words(layer) + (part * layer->spec.part_lines + line) * line_words,
        .pattern = (uint64_t)(product >> 64) ^ (uint64_t)product,
    };
}

HOT_INLINE struct spot spot_in(const struct layer *layer, uint64_t part, uint64_t from)
{
    return spot_of_width(layer, part, from, LINE_WORDS);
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
