#include "kind/recipe.h"

#include "kind/budget.h"
#include "layout/layout.h"
#include "layout/sizing.h"
#include "os/space.h"

#include <math.h>

#define STARTER_CAPACITY 65536

/* A fresh layer over restored ones starts with this share of their capacity, if it can grow. */
#define FRESH_LAYER_DIVISOR 8

#define KEYS_PER_JOURNAL_SLOT 16
#define LEAST_DEFAULT_JOURNAL_SLOTS (UINT64_C(1) << 12)
#define UNSIZED_JOURNAL_SLOTS (UINT64_C(1) << 14)
#define MOST_DEFAULT_JOURNAL_SLOTS (UINT64_C(1) << 18)

/* `asked` rounded up or, if that is 0, the default for the capacity, which is 0 if unknown. */
static uint64_t journal_slots(uint64_t asked, uint64_t capacity)
{
    if (!asked) {
        asked = capacity ? capacity / KEYS_PER_JOURNAL_SLOT : UNSIZED_JOURNAL_SLOTS;
        if (asked > MOST_DEFAULT_JOURNAL_SLOTS)
            asked = MOST_DEFAULT_JOURNAL_SLOTS;
        if (asked < LEAST_DEFAULT_JOURNAL_SLOTS)
            asked = LEAST_DEFAULT_JOURNAL_SLOTS;
    }
    uint64_t slots = MIN_JOURNAL_SLOTS;
    while (slots < asked)
        slots *= 2;
    return slots;
}

static struct settings settings_from(const struct shmbloom_options *options)
{
    const struct kind *kind = kind_asked_for(options);
    return (struct settings){
        .flags =
            (options->no_refresh ? SETTINGS_NO_REFRESH : 0U) | (kind ? kind->settings_flag : 0U),
        .seed = options->seed,
        .journal_slots = journal_slots(options->journal_slots, options->capacity),
        .archive_slots = options->journal_slots ? 0 : ARCHIVE_SLOTS,
        .window_ms = (int64_t)options->window_ms,
        .slices =
            options->window_ms && !options->slices ? SHMBLOOM_DEFAULT_SLICES : options->slices,
    };
}

void recipe_amend(struct state *state, const struct shmbloom_options *options)
{
    if (options->capacity)
        state->capacity = options->capacity;
    if (options->error_rate > 0)
        state->error_rate = options->error_rate;
    if (options->max_bytes)
        state->max_bytes = options->max_bytes == UINT64_MAX ? 0 : options->max_bytes;
    const struct kind *kind = kind_asked_for(options);
    if (kind)
        state->flags = (state->flags & ~(uint32_t)STATE_GROWS) | (kind->grows ? STATE_GROWS : 0U);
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
    return (struct shmbloom_options){
        .capacity = state->capacity,
        .error_rate = state->error_rate,
        .has_seed = true,
        .seed = settings->seed,
        .journal_slots = settings->archive_slots ? 0 : settings->journal_slots,
        .kind = kind_of(settings, state)->id,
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
    return (kind_asked_for(options) && other_kind) ||
           (options->has_seed && asked.seed != settings->seed) ||
           (options->journal_slots && asked.journal_slots != settings->journal_slots);
}

static struct demand first_demand(const struct settings *settings, const struct state *state)
{
    return kind_of(settings, state)->first_layer(settings, state);
}

bool recipe_is_attainable(const struct settings *settings, const struct state *state)
{
    struct demand first = first_demand(settings, state);
    return sizing_is_attainable(first.keys, first.rate);
}

uint64_t recipe_overhead_bytes(const struct settings *settings)
{
    return space_needed(HEADER_BYTES) + space_needed(format_journal_bytes(settings->journal_slots));
}

struct layer_spec recipe_layer(const struct settings *settings, struct demand demand)
{
    uint64_t keys = demand.keys < SHMBLOOM_MAX_CAPACITY ? demand.keys : SHMBLOOM_MAX_CAPACITY;
    struct layer_spec spec = layout_of(format_layout(settings))->size(keys, demand.rate);
    spec.seed = settings->seed;
    return spec;
}

struct layer_spec recipe_first_layer(const struct settings *settings, const struct state *state)
{
    return recipe_layer(settings, first_demand(settings, state));
}

struct layer_spec recipe_layer_over(const struct settings *settings, const struct state *state,
                                    double kept_rate)
{
    struct demand demand = first_demand(settings, state);
    demand.rate = fmax(demand.rate - kept_rate, SECOND_LAYER_SHARE * state->error_rate);
    return recipe_layer(settings, demand);
}

/* It has the share of a grown layer, so that it leaves room for the rebuilt one if it is kept. */
struct layer_spec recipe_starter_layer(const struct settings *settings, const struct state *state,
                                       uint64_t keys)
{
    return recipe_layer(settings, (struct demand){keys > STARTER_CAPACITY ? keys : STARTER_CAPACITY,
                                                  SECOND_LAYER_SHARE * state->error_rate});
}

struct layer_spec recipe_layer_over_foreign(const struct settings *settings,
                                            const struct state *state, const struct layer_spec *top,
                                            uint64_t keys)
{
    uint64_t least = state->capacity / (state->flags & STATE_GROWS ? FRESH_LAYER_DIVISOR : 1);
    return kind_of(settings, state)
        ->fresh_layer(settings, state, top->level, keys > least ? keys : least);
}
