#include "view.h"

#include "process.h"

#include <errno.h>
#include <sched.h>
#include <string.h>

static const _Atomic uint64_t unmoving_word;

static void make_empty(struct view *view, int error)
{
    memset(view, 0, offsetof(struct view, layers));
    view->word = &unmoving_word;
    view->check_error = view->add_error = error;
}

void view_init(struct shmbloom *filter)
{
    make_empty(&filter->views[0], -ENOENT);
    atomic_init(&filter->view, &filter->views[0]);
}

static const struct layer *find_mapped(const struct view *view, const struct segment *segment,
                                       const struct layer_spec *spec)
{
    if (view && view->segment == segment)
        for (uint32_t i = 0; i < view->layer_count; i++)
            if (memcmp(&view->layers[i].spec, spec, sizeof *spec) == 0)
                return &view->layers[i];
    return NULL;
}

/* Unmap the layers that `other`, if any, does not share. */
static void unmap_layers(struct view *view, const struct view *other)
{
    for (uint32_t i = 0; i < view->layer_count; i++)
        if (!find_mapped(other, view->segment, &view->layers[i].spec))
            layer_unmap(&view->layers[i]);
    view->layer_count = 0;
}

static void retire(struct view *view, const struct view *survivor)
{
    unmap_layers(view, survivor);
    segment_release(view->segment);
}

void view_destroy(struct shmbloom *filter)
{
    retire(atomic_load(&filter->view), NULL);
}

static int map_layers(struct view *view, const struct state *state, const struct view *old)
{
    const struct file *file = view->segment->file;
    for (uint32_t i = 0; i < state->layer_count; i++) {
        const struct layer *mapped = find_mapped(old, view->segment, &state->layers[i]);
        if (mapped) {
            view->layers[i] = *mapped;
        } else if (layer_map(&view->layers[i], file->fd, &state->layers[i], file->writable) != 0) {
            unmap_layers(view, old);
            return -ENOMEM;
        }
        view->layer_count++;
    }
    return 0;
}

static int load_state(struct view *view, const struct view *old)
{
    struct state state;
    uint64_t word;
    int error = state_read(view->segment, &state, &word);
    if (error)
        return error;
    view->word = &view->segment->header->state_word;
    view->word_seen = word;
    if (state.flags & STATE_DROPPED)
        return -ENOENT;
    error = map_layers(view, &state, old);
    if (error)
        return error;

    view->hasher = view->segment->hasher;
    view->stripe = (unsigned)sched_getcpu() % COUNT_STRIPES;
    if (word & WORD_DISABLED)
        view->check_error = -ESHUTDOWN;
    else if (!(state.flags & STATE_LOADED))
        view->check_error = -ENODATA;
    return 0;
}

static void build(struct view *view, const struct shmbloom *filter, const struct view *old)
{
    make_empty(view, 0);
    atomic_init(&view->tick, time(NULL));
    int error = 0;
    if (old->segment && segment_is_current(old->segment))
        view->segment = segment_retain(old->segment);
    else
        error = segment_open(&view->segment, &filter->path, filter->writable);
    if (!error)
        error = load_state(view, old);
    if (error)
        view->check_error = view->add_error = error;
}

static bool differ_only_in_tick(const struct view *a, const struct view *b)
{
    return a->segment == b->segment && a->word == b->word && a->word_seen == b->word_seen &&
           a->check_error == b->check_error && a->stripe == b->stripe;
}

static void replace(struct shmbloom *filter, struct view *old)
{
    struct view *view = &filter->views[old == &filter->views[0]];
    build(view, filter, old);
    if (differ_only_in_tick(view, old)) {
        /* Most ticks end here, and spare the other threads a grace period. */
        atomic_store_explicit(&old->tick, atomic_load(&view->tick), memory_order_relaxed);
        retire(view, old);
        return;
    }
    atomic_store_explicit(&filter->view, view, memory_order_release);
    if (view_has_threads())
        urcu_bp_synchronize_rcu();
    retire(old, view);
}

void view_refresh(struct shmbloom *filter, bool force)
{
    process_lock();
    struct view *view = atomic_load(&filter->view);
    if (force || !view_is_fresh(view, time(NULL)))
        replace(filter, view);
    process_unlock();
}

int view_take_segment(struct shmbloom *filter, struct segment **segment)
{
    process_lock();
    view_refresh(filter, true);
    struct view *view = atomic_load(&filter->view);
    int error = view->add_error;
    *segment = error ? NULL : segment_retain(view->segment);
    process_unlock();
    return error;
}
