/* From a caller's options to settings and a state, and from those to the layers of each kind.
 * All the layers of a filter share one error budget; the shares are decided here. */
#ifndef SHMBLOOM_RECIPE_H
#define SHMBLOOM_RECIPE_H

#include "segment/layer.h"

struct recipe {
    struct settings settings; /* without identity or checksum */
    struct state state;       /* without layers */
};

/* -EINVAL if an option is out of range or does not go with the kind. A capacity of 0 passes. */
int recipe_validate(const struct shmbloom_options *options);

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

/* A layer for state->capacity or, in a window, for one slice's share of it. */
struct layer_spec recipe_first_layer(const struct settings *settings, const struct state *state);

/* The layer that a new filter starts with, and that its plan counts on. A key that is renewed takes
 * room in every slice that sees it, so a window that refreshes starts with slices for half of its
 * keys, however many slices it has. Later ones follow the traffic. */
struct layer_spec recipe_planned_layer(const struct settings *settings, const struct state *state);

/* A first layer to go over kept layers that have used up `kept_rate` of the asked rate. */
struct layer_spec recipe_layer_over(const struct settings *settings, const struct state *state,
                                    double kept_rate);

/* The small layer that takes adds while a filter is not loaded, for at least `keys` of them. */
struct layer_spec recipe_starter_layer(const struct settings *settings, const struct state *state,
                                       uint64_t keys);

/* A layer for at least `capacity` keys, to go over one of this level. */
struct layer_spec recipe_fresh_layer(const struct settings *settings, const struct state *state,
                                     uint32_t level, uint64_t capacity);

/* A layer with the segment's seed, for at least `keys`, to go over `top`, which has another seed or
 * is a slice whose time is over. */
struct layer_spec recipe_layer_over_foreign(const struct settings *settings,
                                            const struct state *state, const struct layer_spec *top,
                                            uint64_t keys);

/* The larger, tighter layer that follows a full one. */
struct layer_spec recipe_grown_layer(const struct settings *settings, const struct state *state,
                                     const struct layer_spec *full);

/* The slice that follows those in `state`, given what each has taken. */
struct layer_spec recipe_next_slice(const struct settings *settings, const struct state *state,
                                    const struct layer_usage *usages);

#endif
