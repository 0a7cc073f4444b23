#include "kind/recipe.h"

#include "key/hash.h"
#include "kind/window.h"
#include "layout/sizing.h"
#include "os/space.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#define STARTER_CAPACITY 65536

/* Shares of the asked rate: 0.9 for the first layer, and 0.015, 0.011, ... or 0.06 in all for those
 * that it grows. The rest covers chance, and the few adds between full and the next layer. */
#define FIRST_LAYER_SHARE 0.9
#define SECOND_LAYER_SHARE 0.015
#define TIGHTENING 0.75

/* A counting filter never grows, so its one layer has their shares too. That keeps it within 4.6
 * times the memory of bits at every rate. */
#define COUNTING_SHARE 0.965

/* Three layers then hold 13 times the first one's keys, and seven hold 1,093 times. */
#define GROWTH_FACTOR 3

/* A fresh layer over restored ones starts with this share of their capacity, if it can grow. */
#define FRESH_LAYER_DIVISOR 8

/* So that even traffic does not fill a slice just before its time. */
#define SLICE_HEADROOM 1.1

static enum shmbloom_kind kind_of(const struct shmbloom_options *options)
{
    return !options->kind && options->window_ms ? SHMBLOOM_WINDOW : options->kind;
}

static struct settings settings_from(const struct shmbloom_options *options)
{
    bool window = kind_of(options) == SHMBLOOM_WINDOW;
    return (struct settings){
        .flags = (options->fold_case ? SETTINGS_FOLD_CASE : 0U) |
                 (options->no_refresh ? SETTINGS_NO_REFRESH : 0U) |
                 (window ? SETTINGS_WINDOW : 0U) |
                 (options->kind == SHMBLOOM_COUNTING ? SETTINGS_COUNTING : 0U),
        .seed = options->seed,
        .journal_slots = sizing_journal_slots(options->journal_slots, options->capacity),
        .archive_slots = options->journal_slots ? 0 : ARCHIVE_SLOTS,
        .window_ms = (int64_t)options->window_ms,
        .slices = window && !options->slices ? SHMBLOOM_DEFAULT_SLICES : options->slices,
    };
}

int recipe_validate(const struct shmbloom_options *options)
{
    static const struct shmbloom_options defaults;
    double rate = options->error_rate;
    if (options->capacity > SHMBLOOM_MAX_CAPACITY ||
        !(rate == 0 || (rate >= SHMBLOOM_MIN_ERROR_RATE && rate <= SHMBLOOM_MAX_ERROR_RATE)) ||
        (options->mode & ~0666U) || options->journal_slots > SHMBLOOM_MAX_JOURNAL_SLOTS ||
        options->kind > SHMBLOOM_COUNTING ||
        ((options->replica_flags & SHMBLOOM_CREATE_REPLICATED) &&
         options->kind == SHMBLOOM_COUNTING) ||
        memcmp(options->reserved, defaults.reserved, sizeof defaults.reserved) != 0)
        return -EINVAL;
    struct settings settings = settings_from(options);
    return window_is_valid(&settings) ? 0 : -EINVAL;
}

void recipe_amend(struct state *state, const struct shmbloom_options *options)
{
    if (options->capacity)
        state->capacity = options->capacity;
    if (options->error_rate > 0)
        state->error_rate = options->error_rate;
    if (options->max_bytes)
        state->max_bytes = options->max_bytes == UINT64_MAX ? 0 : options->max_bytes;
    if (options->kind == SHMBLOOM_FIXED || options->kind == SHMBLOOM_COUNTING)
        state->flags &= ~(uint32_t)STATE_GROWS;
    else if (options->kind)
        state->flags |= STATE_GROWS;
}

struct recipe recipe_from(const struct shmbloom_options *options)
{
    struct recipe recipe = {
        .settings = settings_from(options),
        .state = {.flags = STATE_GROWS,
                  .error_rate = SHMBLOOM_DEFAULT_ERROR_RATE,
                  .capacity = STARTER_CAPACITY},
    };
    recipe_amend(&recipe.state, options);
    return recipe;
}

struct shmbloom_options recipe_options(const struct settings *settings, const struct state *state)
{
    enum shmbloom_kind kind = state->flags & STATE_GROWS ? SHMBLOOM_GROWING : SHMBLOOM_FIXED;
    if (settings->flags & (SETTINGS_WINDOW | SETTINGS_COUNTING))
        kind = settings->flags & SETTINGS_WINDOW ? SHMBLOOM_WINDOW : SHMBLOOM_COUNTING;
    return (struct shmbloom_options){
        .capacity = state->capacity,
        .error_rate = state->error_rate,
        .fold_case = settings->flags & SETTINGS_FOLD_CASE,
        .has_seed = true,
        .seed = settings->seed,
        .journal_slots = settings->archive_slots ? 0 : settings->journal_slots,
        .kind = kind,
        .max_bytes = state->max_bytes ? state->max_bytes : UINT64_MAX,
        .window_ms = (uint64_t)settings->window_ms,
        .slices = (uint32_t)settings->slices,
        .no_refresh = settings->flags & SETTINGS_NO_REFRESH,
    };
}

bool recipe_contradicts(const struct shmbloom_options *options, const struct settings *settings)
{
    struct settings asked = settings_from(options);
    bool other_kind = ((asked.flags ^ settings->flags) & ~(uint32_t)SETTINGS_FOLD_CASE) ||
                      asked.window_ms != settings->window_ms || asked.slices != settings->slices;
    return (kind_of(options) && other_kind) ||
           (options->fold_case && !(settings->flags & SETTINGS_FOLD_CASE)) ||
           (options->has_seed && asked.seed != settings->seed) ||
           (options->journal_slots && asked.journal_slots != settings->journal_slots);
}

/* With even traffic a new slice joins slices + 2 others, the oldest about to expire, and takes half
 * of what they leave. */
static double first_layer_rate(const struct settings *settings, const struct state *state)
{
    if (settings->flags & SETTINGS_COUNTING)
        return COUNTING_SHARE * state->error_rate;
    return FIRST_LAYER_SHARE * state->error_rate /
           (settings->slices ? (double)settings->slices + 4 : 1);
}

static uint64_t with_headroom(double keys)
{
    return (uint64_t)fmin(ceil(keys * SLICE_HEADROOM), SHMBLOOM_MAX_CAPACITY);
}

static uint64_t first_layer_capacity(const struct settings *settings, const struct state *state)
{
    return settings->slices ? with_headroom((double)state->capacity / (double)settings->slices)
                            : state->capacity;
}

bool recipe_is_attainable(const struct settings *settings, const struct state *state)
{
    return sizing_is_attainable(first_layer_capacity(settings, state),
                                first_layer_rate(settings, state));
}

uint64_t recipe_overhead_bytes(const struct settings *settings)
{
    return space_needed(HEADER_BYTES) + space_needed(format_journal_bytes(settings->journal_slots));
}

static struct layer_spec layer_for(const struct settings *settings, uint64_t capacity, double rate)
{
    struct layer_spec spec = sizing_layer(capacity, rate, settings->flags & SETTINGS_COUNTING);
    spec.seed = settings->seed;
    return spec;
}

struct layer_spec recipe_first_layer(const struct settings *settings, const struct state *state)
{
    return layer_for(settings, first_layer_capacity(settings, state),
                     first_layer_rate(settings, state));
}

struct layer_spec recipe_planned_layer(const struct settings *settings, const struct state *state)
{
    struct layer_spec even = recipe_first_layer(settings, state);
    if (settings->slices <= SHMBLOOM_DEFAULT_SLICES || (settings->flags & SETTINGS_NO_REFRESH))
        return even;
    struct layer_spec renewing = layer_for(settings, with_headroom((double)state->capacity / 2),
                                           first_layer_rate(settings, state));
    uint64_t all_bytes = (settings->slices + 2) * format_layer_bytes(&renewing);
    return state->max_bytes && all_bytes > state->max_bytes ? even : renewing;
}

struct layer_spec recipe_layer_over(const struct settings *settings, const struct state *state,
                                    double kept_rate)
{
    return layer_for(settings, first_layer_capacity(settings, state),
                     fmax(first_layer_rate(settings, state) - kept_rate,
                          SECOND_LAYER_SHARE * state->error_rate));
}

/* It has the share of a grown layer, so that it leaves room for the rebuilt one if it is kept. */
struct layer_spec recipe_starter_layer(const struct settings *settings, const struct state *state,
                                       uint64_t keys)
{
    return layer_for(settings, keys > STARTER_CAPACITY ? keys : STARTER_CAPACITY,
                     SECOND_LAYER_SHARE * state->error_rate);
}

struct layer_spec recipe_fresh_layer(const struct settings *settings, const struct state *state,
                                     uint32_t level, uint64_t capacity)
{
    uint64_t least = settings->slices ? first_layer_capacity(settings, state) : 1;
    capacity = capacity < least                   ? least
               : capacity < SHMBLOOM_MAX_CAPACITY ? capacity
                                                  : SHMBLOOM_MAX_CAPACITY;
    if (settings->slices)
        return layer_for(settings, capacity, first_layer_rate(settings, state));
    struct layer_spec spec = layer_for(
        settings, capacity, SECOND_LAYER_SHARE * pow(TIGHTENING, level) * state->error_rate);
    spec.level = level + 1 < SHMBLOOM_MAX_LAYERS ? level + 1 : SHMBLOOM_MAX_LAYERS - 1;
    return spec;
}

struct layer_spec recipe_layer_over_foreign(const struct settings *settings,
                                            const struct state *state, const struct layer_spec *top,
                                            uint64_t keys)
{
    uint64_t least = state->capacity / (state->flags & STATE_GROWS ? FRESH_LAYER_DIVISOR : 1);
    return recipe_fresh_layer(settings, state, top->level, keys > least ? keys : least);
}

struct layer_spec recipe_grown_layer(const struct settings *settings, const struct state *state,
                                     const struct layer_spec *full)
{
    struct layer_spec spec =
        recipe_fresh_layer(settings, state, full->level, full->capacity * GROWTH_FACTOR);
    /* Filters that are alike grow alike, and so merge without gaining layers. */
    spec.salt = hash_long(&full->salt, sizeof full->salt, settings->seed) | 1;
    return spec;
}

/* Renewed keys take room in every slice that sees them, and bursts fill slices early. So a slice is
 * sized from the last complete one, and takes at most half of the
 * budget that the live ones leave: however many there come to be, the sum stays within it. */
struct layer_spec recipe_next_slice(const struct settings *settings, const struct state *state,
                                    const struct layer_usage *usages)
{
    double left = FIRST_LAYER_SHARE * state->error_rate;
    for (uint32_t i = 0; i < state->layer_count; i++) {
        const struct layer_spec *slice = &state->layers[i];
        bool may_fill = i == 0 && usages[i].keys < slice->capacity;
        left -= sizing_rate(slice, may_fill ? slice->capacity : usages[i].keys);
    }
    double usual_rate = first_layer_rate(settings, state);

    double keys = (double)state->capacity / (double)settings->slices;
    double most_keys = (double)state->capacity;
    double live_keys = 0;
    if (state->layer_count > 1) {
        bool filled = usages[1].keys >= state->layers[1].full_count;
        keys = fmax(keys, (double)usages[1].keys * (filled ? GROWTH_FACTOR : 1));
        most_keys = fmax(most_keys, (double)usages[1].keys / SLICE_HEADROOM);
    }
    /* No slice needs more than a whole window's keys, unless the window is overloaded. */
    for (uint32_t i = 0; i < state->layer_count; i++)
        live_keys += fmax(0, (double)usages[i].keys - (double)usages[i].repeats);
    if (live_keys > SLICE_HEADROOM * most_keys)
        most_keys = SHMBLOOM_MAX_CAPACITY;
    return layer_for(settings, with_headroom(fmin(keys, most_keys)),
                     fmax(fmin(usual_rate, left / 2), usual_rate / 1024));
}
