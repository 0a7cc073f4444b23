/* The error rate of the layouts that give a key one line in each part, and the size that a rate
 * needs. Pure functions. */
#ifndef SHMBLOOM_SIZING_H
#define SHMBLOOM_SIZING_H

#include "layout/geometry.h"

/* A check asks a line for four pairs of cells, which are bits or counters. These are the chances
 * that one key of the line leaves alone a given cell, and both cells of a given pair. */
struct line_model {
    enum layout_id layout;
    double misses_one;
    double misses_both;
};

/* As in struct layout. */
struct layer_spec sizing_layer(const struct line_model *model, uint64_t capacity, double rate);
double sizing_rate(const struct line_model *model, const struct layer_spec *spec, uint64_t keys);
bool sizing_is_valid(const struct layer_spec *spec);

/* Whether 64-bit hashes of so many keys collide rarely enough for the rate. */
bool sizing_is_attainable(uint64_t capacity, double rate);

#endif
