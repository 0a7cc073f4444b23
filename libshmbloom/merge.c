/* Merging: a layer that both filters have is combined in place, and any other is copied. Neither
 * goes through the journal, so its floor is raised, and the next rebuild within its carry keeps
 * these layers. A merger that is killed leaves some of the other's keys, and harms none. */
#include "admin.h"
#include "pin.h"
#include "probe/counters.h"
#include "sample.h"
#include "space.h"
#include "view.h"

#include <errno.h>
#include <math.h>

static bool is_alike(const struct layer_spec *a, const struct layer_spec *b)
{
    return a->salt == b->salt && a->seed == b->seed && a->part_lines == b->part_lines &&
           a->lines_per_key == b->lines_per_key;
}

static const struct layer_spec *find_alike(const struct state *state, const struct layer_spec *spec)
{
    for (uint32_t i = 0; i < state->layer_count; i++)
        if (is_alike(&state->layers[i], spec))
            return &state->layers[i];
    return NULL;
}

static void combine_words(const struct layer *to, const struct layer *from)
{
    _Atomic uint64_t *words = layer_words(to);
    uint64_t count = (format_layer_bytes(&to->spec) - sizeof *to->head) / sizeof *words;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t theirs = atomic_load_explicit(&layer_words(from)[i], memory_order_relaxed);
        if (to->spec.counting)
            counters_add_word(&words[i], theirs);
        else if (theirs & ~atomic_load_explicit(&words[i], memory_order_relaxed))
            atomic_fetch_or(&words[i], theirs);
    }
}

/* The two may share keys, so count the other's only as far as the bits bear them out. */
static uint64_t keys_gained(int fd, const struct layer_spec *spec, uint64_t their_keys)
{
    struct sample sample;
    if (spec->counting || sample_layer(&sample, fd, spec) != 0)
        return their_keys;
    double by_bits = -log1p(-sample.fill) * 64 * (double)spec->part_lines;
    double gained = fmax(0, 1.01 * by_bits + 8 - (double)sample.usage.keys);
    return gained < (double)their_keys ? (uint64_t)gained : their_keys;
}

static int combine(const struct admin *admin, const struct layer *to, const struct pin *other,
                   const struct layer_spec *theirs)
{
    struct layer from;
    int error = layer_map(&from, other->segment->file->fd, theirs, false);
    if (error)
        return error;
    struct layer_usage usage = layer_usage(from.head);
    /* In a window, the keys keep their age. */
    clock_raise(&to->head->touched_ms,
                admin->segment->settings.window_ms ? usage.touched_ms : clock_now_ms());
    clock_raise(&admin->segment->header->journal_floor_ms, clock_now_ms());
    combine_words(to, &from);
    fault_point("merge.combined");
    layer_count_keys(to, 0, keys_gained(admin->segment->file->fd, &to->spec, usage.keys));
    layer_unmap(&from);
    return 0;
}

/* Combine one of the other's layers, or copy it to the front of `next`. */
static int merge_layer(const struct admin *admin, struct state *next, const struct pin *other,
                       struct layer_spec theirs)
{
    int fd = admin->segment->file->fd;
    const struct layer_spec *ours = find_alike(next, &theirs);
    struct layer_spec copy = theirs;
    struct layer to;
    bool window = admin->segment->settings.window_ms;
    copy.level += !window && copy.level == 0; /* or our own layers would pass for kept ones */
    int error =
        ours ? layer_map(&to, fd, ours, true) : layer_create(&to, fd, copy, SPACE_SPARE_BYTES);
    if (error)
        return error;
    if (!ours) {
        if (window)
            to.head->touched_ms = to.head->opened_ms =
                layer_peek(other->segment->file->fd, &theirs).opened_ms;
        state_push(next, &to.spec);
    }
    error = combine(admin, &to, other, &theirs);
    layer_unmap(&to);
    return error;
}

/* Decide before anything is written. */
static int check_fit(const struct admin *admin, const struct pin *other)
{
    const struct settings *ours = &admin->segment->settings;
    const struct settings *theirs = &other->segment->settings;
    if (ours->identity == theirs->identity)
        return -EINVAL;
    /* Copies add up their error rates, which is better than a replica that lacks keys. */
    bool takes_any =
        ours->window_ms || (atomic_load(&admin->segment->header->state_word) & WORD_REPLICATED);
    uint32_t copies = 0;
    uint64_t bytes = SPACE_SPARE_BYTES;
    uint64_t first_seed = ours->seed;
    for (uint32_t i = other->state.layer_count; i-- > 0;)
        if (!find_alike(&admin->state, &other->state.layers[i])) {
            copies++;
            bytes += space_needed(format_layer_bytes(&other->state.layers[i]));
            first_seed = other->state.layers[i].seed;
        }
    if (ours->seed != theirs->seed || first_seed != ours->seed || ours->flags != theirs->flags ||
        ours->window_ms != theirs->window_ms || (copies == other->state.layer_count && !takes_any))
        return -EXDEV;
    if (admin->state.layer_count + copies + 2 > SHMBLOOM_MAX_LAYERS)
        return -EMLINK;
    return copies && space_measure(admin->segment->file->fd).free_bytes < bytes ? -ENOSPC : 0;
}

static bool is_empty(const struct segment *segment, const struct layer_spec *spec)
{
    struct layer layer;
    if (layer_map(&layer, segment->file->fd, spec, false) != 0)
        return false;
    uint64_t left = (format_layer_bytes(spec) - sizeof *layer.head) / sizeof(uint64_t);
    while (left && !atomic_load_explicit(&layer_words(&layer)[left - 1], memory_order_relaxed))
        left--;
    layer_unmap(&layer);
    return !left;
}

/* Each restore or merge of a window opens a slice, and those would use up the layers. */
static void omit_empty_slices(struct state *state, const struct segment *segment, uint32_t from)
{
    if (!segment->settings.window_ms)
        return;
    uint32_t count = from;
    for (uint32_t i = from; i < state->layer_count; i++)
        if (!is_empty(segment, &state->layers[i]))
            state->layers[count++] = state->layers[i];
    state->layer_count = count;
}

static int merge_locked(struct admin *admin, const struct pin *other)
{
    int error = admin->state.flags & STATE_DROPPED ? -ENOENT : check_fit(admin, other);
    if (!error)
        error = admin_settle(admin);
    struct state next = admin->state;
    /* No add that counts will write a slice that is no longer first. */
    omit_empty_slices(&next, admin->segment, 1);
    for (uint32_t i = other->state.layer_count; !error && i-- > 0;)
        error = merge_layer(admin, &next, other, other->state.layers[i]);
    if (!error)
        error = pin_verify(other);
    if (error || (next.layer_count == admin->state.layer_count &&
                  next.layers[0].offset == admin->state.layers[0].offset))
        return error;
    error = admin_publish(admin, &next);
    admin_sweep(admin);
    return error;
}

int shmbloom_merge(struct shmbloom *filter, struct shmbloom *other)
{
    struct segment *segment;
    struct admin admin;
    struct pin pin;
    int error = filter->writable ? view_take_segment(filter, &segment) : -EROFS;
    if (error)
        return error;
    error = admin_lock(&admin, segment, LOCK_LONG);
    segment_release(segment);
    if (error)
        return error;
    error = pin_take(&pin, other, false);
    if (!error) {
        omit_empty_slices(&pin.state, pin.segment, 0);
        error = merge_locked(&admin, &pin);
        pin_release(&pin);
    }
    admin_unlock(&admin);
    return error;
}
