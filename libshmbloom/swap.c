#include "swap.h"

#include "probe/probe.h"
#include "space.h"

#include <errno.h>

/* [swap] Pairs with attempt() in add.c. The answer is final only for a layer that is no longer
 * first: an add that touches it later will see that, and go on to the first. */
static bool is_idle(const struct admin *admin, const struct layer_spec *spec, int64_t cutoff_ms)
{
    return layer_peek(admin->segment->file->fd, spec).touched_ms < cutoff_ms;
}

/* Append to `list` the current layers from `from` on, but for those that may leave: the ones that
 * are not first and were last touched before the cut-off. False if they do not fit. */
static bool append_busy(struct state *list, const struct admin *admin, uint32_t from,
                        int64_t cutoff_ms)
{
    for (uint32_t i = from; i < admin->state.layer_count; i++) {
        if (i > 0 && is_idle(admin, &admin->state.layers[i], cutoff_ms))
            continue;
        if (list->layer_count == SHMBLOOM_MAX_LAYERS)
            return false;
        list->layers[list->layer_count++] = admin->state.layers[i];
    }
    return true;
}

static void list_new_layers(struct state *list, const struct swap *swap)
{
    list->spare = (struct layer_spec){0};
    list->unfinished = (struct unfinished_swap){0};
    list->layer_count = swap->layer_count;
    for (uint32_t i = 0; i < swap->layer_count; i++)
        list->layers[i] = swap->layers[swap->layer_count - 1 - i].spec;
}

uint32_t swap_room(const struct admin *admin, int64_t cutoff_ms)
{
    struct state list = {.layer_count = format_has_spare(&admin->state)};
    append_busy(&list, admin, 0, cutoff_ms);
    return SHMBLOOM_MAX_LAYERS - list.layer_count;
}

uint64_t swap_releasable_bytes(const struct admin *admin, int64_t cutoff_ms)
{
    bool all = journal_reaches(&admin->segment->journal, cutoff_ms);
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < admin->state.layer_count; i++)
        if (all || is_idle(admin, &admin->state.layers[i], cutoff_ms))
            bytes += space_needed(format_layer_bytes(&admin->state.layers[i]));
    return bytes;
}

struct replayer {
    const struct layer *layer;
    probe_insert_fn *insert;
    uint64_t new_keys;
};

static void replay_entry(void *context, uint64_t hash, int64_t stamp_ms)
{
    struct replayer *replayer = context;
    replayer->new_keys += replayer->insert(replayer->layer, hash);
    /* The layer now answers for this add, and the next rebuild must know. */
    clock_raise(&replayer->layer->head->touched_ms, stamp_ms);
    fault_point("swap.replaying");
}

static struct journal_replay replay_into(const struct layer *layer, const struct admin *admin,
                                         int64_t cutoff_ms)
{
    struct replayer replayer = {layer, probe_best()->insert, 0};
    struct journal_replay replay =
        journal_replay(&admin->segment->journal, cutoff_ms, replay_entry, &replayer);
    layer_count_keys(layer, 0, replayer.new_keys);
    return replay;
}

int swap_begin(struct admin *admin, const struct swap *swap, struct journal_replay *replay)
{
    /* A filter that is going offline says so first, since layers leave before it has their keys;
     * one that is being loaded says so last. */
    int error =
        swap_room(admin, swap->cutoff_ms) < swap->layer_count ? -EMLINK : admin_settle(admin);
    if (error)
        return error;
    struct state both = swap->next.flags & STATE_LOADED ? admin->state : swap->next;
    list_new_layers(&both, swap);
    both.unfinished = (struct unfinished_swap){swap->layers[0].spec.offset, swap->cutoff_ms};
    both.removes_from_ms = INT64_MAX; /* until a rebuild finishes, and sets the time */
    error = append_busy(&both, admin, 0, swap->cutoff_ms) ? admin_publish(admin, &both) : -EMLINK;
    if (error)
        return error;
    fault_point("swap.published");

    *replay = replay_into(&swap->layers[swap->layer_count - 1], admin, swap->cutoff_ms);
    fault_point("swap.replayed");
    return 0;
}

int swap_finish(struct admin *admin, const struct swap *swap, struct journal_replay replay)
{
    struct state next = swap->next;
    list_new_layers(&next, swap);
    if (!replay.complete)
        append_busy(&next, admin, swap->layer_count, swap->cutoff_ms);
    int error = admin_publish(admin, &next);
    if (error)
        return error;
    fault_point("swap.finished");
    admin_sweep(admin);
    return 0;
}

int swap_resume(struct admin *admin)
{
    const struct unfinished_swap unfinished = admin->state.unfinished;
    struct layer first;
    /* A cut-off in the future is garbage, and would let go of adds that are being made now. */
    if (!unfinished.offset || admin->state.layers[0].offset < unfinished.offset ||
        unfinished.cutoff_ms > clock_now_ms())
        return 0;
    int error = layer_map(&first, admin->segment->file->fd, &admin->state.layers[0], true);
    if (error)
        return error;
    bool complete = replay_into(&first, admin, unfinished.cutoff_ms).complete;
    layer_unmap(&first);

    struct state next = admin->state;
    next.unfinished = (struct unfinished_swap){0};
    for (next.layer_count = 1; next.layer_count < admin->state.layer_count &&
                               next.layers[next.layer_count].offset >= unfinished.offset;)
        next.layer_count++;
    if (!complete)
        append_busy(&next, admin, next.layer_count, unfinished.cutoff_ms);
    error = admin_publish(admin, &next);
    admin_sweep(admin);
    return error;
}
