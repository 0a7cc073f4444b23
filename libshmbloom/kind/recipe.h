/* From a caller's options to settings and a state, and from those to layers of any kind. */
#ifndef SHMBLOOM_RECIPE_H
#define SHMBLOOM_RECIPE_H

#include "kind/kind.h"

struct recipe {
    struct settings settings; /* without identity, key rule or checksum */
    struct state state;       /* without layers */
};

struct recipe recipe_from(const struct shmbloom_options *options);

/* The options that recipe_from() turns into these. */
struct shmbloom_options recipe_options(const struct settings *settings, const struct state *state);

/* Put into `state` what the options give of the things that a rebuild may change. */
void recipe_amend(struct state *state, const struct shmbloom_options *options);

/* Whether the options ask for something else than what is fixed for good. */
bool recipe_contradicts(const struct shmbloom_options *options, const struct settings *settings);

bool recipe_is_attainable(const struct settings *settings, const struct state *state);

/* The header and the journal, as allocated. */
uint64_t recipe_overhead_bytes(const struct settings *settings);

struct layer_spec recipe_layer(const struct settings *settings, struct demand demand);

/* A layer for state->capacity or, if several layers share that, for one's part of it. */
struct layer_spec recipe_first_layer(const struct settings *settings, const struct state *state);

/* A first layer to go over kept layers that have used up `kept_rate` of the asked rate. */
struct layer_spec recipe_layer_over(const struct settings *settings, const struct state *state,
                                    double kept_rate);

/* The small layer that takes adds while a filter is not loaded, for at least `keys` of them. */
struct layer_spec recipe_starter_layer(const struct settings *settings, const struct state *state,
                                       uint64_t keys);

/* A layer with the segment's seed, for at least `keys`, to go over `top`, which has another seed or
 * is a slice whose time is over. */
struct layer_spec recipe_layer_over_foreign(const struct settings *settings,
                                            const struct state *state, const struct layer_spec *top,
                                            uint64_t keys);

#endif
