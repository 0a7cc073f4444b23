/* A rebuild: lock, fix the cut-off, fill a layer that no one else can see, judge the source, swap.
 * Until the swap nothing is published, unless the caller allowed going offline to make room. */
#include "access.h"
#include "create.h"
#include "drop.h"
#include "plan.h"
#include "probe/probe.h"
#include "sizing.h"
#include "source.h"
#include "space.h"
#include "spool.h"
#include "swap.h"
#include "view.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define PENDING_HASHES 2048
#define HASHES_BETWEEN_CANCEL_CHECKS ((size_t)1 << 20)

/* A layer sized from its source has room for a quarter more keys, and for at least this many. */
#define LEAST_HEADROOM_KEYS 1000

struct shmbloom_rebuild {
    struct admin admin;
    struct source source;
    struct access access;
    struct shmbloom_rebuild_report report;
    const struct probe *probe;
    const volatile sig_atomic_t *cancel;
    bool offline;
    bool created; /* the filter, which goes again if this fails */
    int feed_error;
    int64_t began_ms;
    uint64_t aliases;
    struct layer layer; /* unmapped until the capacity is known; till then, hashes are spooled */
    struct spool spool;
    size_t pending_count;
    uint64_t pending[PENDING_HASHES];
};

static int fd_of(const struct shmbloom_rebuild *rebuild)
{
    return rebuild->admin.segment->file->fd;
}

/* Swap in a starter layer and mark the filter unloaded, which releases the old layers. */
static int go_offline(struct shmbloom_rebuild *rebuild, uint64_t needed_bytes)
{
    struct admin *admin = &rebuild->admin;
    struct layer starter;
    struct swap swap = {&starter, rebuild->source.cutoff_ms, admin->state};
    struct layer_spec spec = plan_starter_layer(admin->state.error_rate);
    if (space_measure(fd_of(rebuild)).free_bytes + swap_releasable_bytes(admin, swap.cutoff_ms) <
        needed_bytes + space_needed(format_layer_bytes(&spec)))
        return -ENOSPC;
    int error = layer_create(&starter, fd_of(rebuild), spec, 0);
    if (error)
        return error;

    swap.next.flags &= ~(uint32_t)STATE_LOADED;
    if (swap.next.released_before_ms < swap.cutoff_ms)
        swap.next.released_before_ms = swap.cutoff_ms;
    struct journal_replay replay;
    error = swap_begin(admin, &swap, &replay);
    if (!error)
        error = swap_finish(admin, &swap, replay);
    layer_unmap(&starter);
    return error;
}

static int make_layer(struct shmbloom_rebuild *rebuild, uint64_t capacity)
{
    struct shmbloom_rebuild_report *report = &rebuild->report;
    if (!sizing_is_attainable(capacity, report->error_rate))
        return -EDOM;
    struct layer_spec spec = sizing_layer(capacity, report->error_rate);
    report->capacity = capacity;
    report->filter_bytes = format_layer_bytes(&spec);
    uint64_t needed_bytes = space_needed(report->filter_bytes) + SPACE_SPARE_BYTES;

    int error = 0;
    if (rebuild->offline && space_measure(fd_of(rebuild)).free_bytes < needed_bytes)
        error = go_offline(rebuild, needed_bytes);
    if (!error)
        error = layer_create(&rebuild->layer, fd_of(rebuild), spec, SPACE_SPARE_BYTES);
    if (error == -ENOSPC) {
        report->needed_bytes = needed_bytes;
        report->free_bytes = space_measure(fd_of(rebuild)).free_bytes;
    }
    fault_point("rebuild.allocated");
    return error;
}

static bool contradicts(const struct shmbloom_options *options, const struct segment *segment)
{
    return (options->fold_case && !segment->hasher.fold_case) ||
           (options->has_seed && options->seed != segment->hasher.seed) ||
           (options->journal_slots &&
            sizing_journal_slots(options->journal_slots, 0) != segment->settings.journal_slots);
}

static int create_missing(struct shmbloom_rebuild *rebuild, const struct shmbloom *filter,
                          const struct shmbloom_options *options)
{
    int error = create_segment(&filter->path, options, false);
    rebuild->created = !error;
    if (error == -ENOSPC) {
        rebuild->report.needed_bytes = create_bytes(options, false) + SPACE_SPARE_BYTES;
        rebuild->report.free_bytes = space_measure(-1).free_bytes;
    }
    return error == -EEXIST ? 0 : error;
}

/* With no options, a missing filter is an error. */
static int lock_filter(struct shmbloom_rebuild *rebuild, struct shmbloom *filter,
                       const struct shmbloom_options *options)
{
    struct segment *segment;
    int error = filter->writable ? view_take_segment(filter, &segment) : -EROFS;
    if (error == -ENOENT && options) {
        error = create_missing(rebuild, filter, options);
        if (!error)
            error = view_take_segment(filter, &segment);
    }
    if (error)
        return error;
    error =
        options && contradicts(options, segment) ? -ENOTUNIQ : admin_lock(&rebuild->admin, segment);
    segment_release(segment);
    return error;
}

static int prepare(struct shmbloom_rebuild *rebuild, const struct shmbloom_rebuild_options *options)
{
    const struct state *state = &rebuild->admin.state;
    if (state->flags & STATE_DROPPED)
        return -ENOENT;
    fault_point("rebuild.locked");
    /* Another rebuild may have loaded the filter between its creation and our lock. */
    rebuild->created &= state->rebuilds == 0;
    rebuild->probe = probe_best();
    rebuild->cancel = options->cancel;
    rebuild->offline = options->offline;
    rebuild->report.error_rate = plan_rate_or(&options->filter, state->error_rate);
    rebuild->report.previous_keys = state->last.keys;

    int error = access_resolve(&rebuild->access, &options->filter);
    if (!error)
        error =
            source_begin(&rebuild->source, &rebuild->admin, options, &rebuild->report.older_by_ms);
    if (!error && !swap_has_room(&rebuild->admin, rebuild->source.cutoff_ms))
        error = -EMLINK;
    if (!error && options->filter.capacity)
        error = make_layer(rebuild, options->filter.capacity);
    return error;
}

static struct shmbloom_rebuild *allocate(void)
{
    struct shmbloom_rebuild *rebuild = calloc(1, sizeof *rebuild);
    if (rebuild)
        rebuild->began_ms = clock_read_ms(CLOCK_MONOTONIC);
    return rebuild;
}

void shmbloom_rebuild_abort(struct shmbloom_rebuild *rebuild)
{
    if (!rebuild)
        return;
    layer_unmap(&rebuild->layer);
    spool_free(&rebuild->spool);
    if (rebuild->admin.segment) {
        if (rebuild->created)
            drop_if_unused(&rebuild->admin);
        admin_unlock(&rebuild->admin);
    }
    free(rebuild);
}

int shmbloom_rebuild_begin(struct shmbloom_rebuild **out, struct shmbloom *filter,
                           const struct shmbloom_rebuild_options *options,
                           struct shmbloom_rebuild_report *report)
{
    static const struct shmbloom_rebuild_options defaults;
    *out = NULL;
    if (report)
        *report = (struct shmbloom_rebuild_report){0};
    if (!options)
        options = &defaults;
    if (plan_validate(&options->filter) != 0 || source_validate(options) != 0 ||
        memcmp(options->reserved, defaults.reserved, sizeof defaults.reserved) != 0)
        return -EINVAL;
    struct shmbloom_rebuild *rebuild = allocate();
    if (!rebuild)
        return -ENOMEM;
    int error = lock_filter(rebuild, filter, &options->filter);
    if (!error)
        error = prepare(rebuild, options);
    if (report)
        *report = rebuild->report;
    if (error)
        shmbloom_rebuild_abort(rebuild);
    else
        *out = rebuild;
    return error;
}

static void fill_pending(struct shmbloom_rebuild *rebuild)
{
    /* A child of fork() shares the layer, which its parent may have published by now. */
    if (admin_holds_lock(&rebuild->admin))
        rebuild->probe->fill(&rebuild->layer, rebuild->pending, rebuild->pending_count);
    rebuild->pending_count = 0;
}

static int feed(struct shmbloom_rebuild *rebuild, const struct shmbloom_key *keys, size_t count)
{
    struct hasher hasher = rebuild->admin.segment->hasher;
    if (!rebuild->layer.head && count) {
        uint64_t *hashes = spool_extend(&rebuild->spool, count);
        if (!hashes)
            return rebuild->feed_error = -ENOMEM;
        rebuild->probe->hash_many(hasher, keys, count, hashes);
        return 0;
    }
    for (size_t done = 0, step; done < count; done += step) {
        step = PENDING_HASHES - rebuild->pending_count;
        if (step > count - done)
            step = count - done;
        rebuild->probe->hash_many(hasher, keys + done, step,
                                  rebuild->pending + rebuild->pending_count);
        rebuild->pending_count += step;
        if (rebuild->pending_count == PENDING_HASHES)
            fill_pending(rebuild);
    }
    return 0;
}

int shmbloom_rebuild_feed(struct shmbloom_rebuild *rebuild, const struct shmbloom_key *keys,
                          size_t count)
{
    rebuild->report.keys += count;
    return feed(rebuild, keys, count);
}

int shmbloom_rebuild_feed_aliases(struct shmbloom_rebuild *rebuild, const struct shmbloom_key *keys,
                                  size_t count)
{
    rebuild->aliases += count;
    return feed(rebuild, keys, count);
}

static bool is_cancelled(const struct shmbloom_rebuild *rebuild)
{
    return rebuild->cancel && *rebuild->cancel;
}

static int fill_from_spool(struct shmbloom_rebuild *rebuild)
{
    const struct spool *spool = &rebuild->spool;
    uint64_t recent =
        journal_replay(&rebuild->admin.segment->journal, rebuild->source.cutoff_ms, NULL, NULL)
            .entries;
    uint64_t headroom = spool->count / 4 > recent ? spool->count / 4 : recent;
    uint64_t capacity =
        spool->count + (headroom > LEAST_HEADROOM_KEYS ? headroom : LEAST_HEADROOM_KEYS);
    int error =
        make_layer(rebuild, capacity < SHMBLOOM_MAX_CAPACITY ? capacity : SHMBLOOM_MAX_CAPACITY);

    for (size_t done = 0; !error && done < spool->count; done += HASHES_BETWEEN_CANCEL_CHECKS) {
        size_t left = spool->count - done;
        rebuild->probe->fill(&rebuild->layer, spool->hashes + done,
                             left < HASHES_BETWEEN_CANCEL_CHECKS ? left
                                                                 : HASHES_BETWEEN_CANCEL_CHECKS);
        error = is_cancelled(rebuild) ? -ECANCELED : 0;
    }
    return error;
}

static int finish_layer(struct shmbloom_rebuild *rebuild)
{
    int error = rebuild->layer.head ? 0 : fill_from_spool(rebuild);
    if (error)
        return error;
    fill_pending(rebuild);
    layer_count_keys(&rebuild->layer, 0, rebuild->report.keys + rebuild->aliases);
    fault_point("rebuild.filled");
    return 0;
}

static int publish(struct shmbloom_rebuild *rebuild)
{
    struct admin *admin = &rebuild->admin;
    struct shmbloom_rebuild_report *report = &rebuild->report;
    struct swap swap = {&rebuild->layer, rebuild->source.cutoff_ms, admin->state};
    swap.next.flags |= STATE_LOADED;
    struct journal_replay replay;
    int error = swap_begin(admin, &swap, &replay);
    if (!error)
        error = source_check_gap(&rebuild->source, &admin->state, replay.complete);
    if (error)
        return error;
    rebuild->created = false;

    report->carried_adds = replay.entries;
    report->took_ms = (uint64_t)(clock_read_ms(CLOCK_MONOTONIC) - rebuild->began_ms);
    swap.next.error_rate = report->error_rate;
    swap.next.released_before_ms = 0;
    swap.next.rebuilds++;
    swap.next.last = (struct last_rebuild){
        .source_ms = rebuild->source.time_ms,
        .finished_ms = clock_now_ms(),
        .took_ms = report->took_ms,
        .keys = report->keys,
        .carried_adds = report->carried_adds,
    };
    error = swap_finish(admin, &swap, replay);
    report->kept_layers = admin->state.layer_count - 1;
    return error;
}

static int still_wanted(const struct shmbloom_rebuild *rebuild)
{
    if (is_cancelled(rebuild))
        return -ECANCELED;
    if (!segment_is_current(rebuild->admin.segment))
        return -EIDRM;
    return admin_holds_lock(&rebuild->admin) ? 0 : -ENOLCK;
}

int shmbloom_rebuild_commit(struct shmbloom_rebuild *rebuild,
                            struct shmbloom_rebuild_report *report)
{
    int error = rebuild->feed_error ? rebuild->feed_error : still_wanted(rebuild);
    if (!error)
        error = source_judge(&rebuild->source, rebuild->report.keys, rebuild->report.previous_keys);
    if (!error)
        error = finish_layer(rebuild);
    if (!error)
        error = still_wanted(rebuild);
    if (!error)
        error = access_apply(&rebuild->access, fd_of(rebuild));
    if (!error)
        error = publish(rebuild);
    if (report)
        *report = rebuild->report;
    shmbloom_rebuild_abort(rebuild);
    return error;
}

int shmbloom_clear(struct shmbloom *filter)
{
    struct shmbloom_rebuild *rebuild = allocate();
    if (!rebuild)
        return -ENOMEM;
    int error = lock_filter(rebuild, filter, NULL);
    if (!error)
        error = prepare(rebuild, &(struct shmbloom_rebuild_options){
                                     .filter.capacity = rebuild->admin.state.layers[0].capacity,
                                     .carry_ms = SHMBLOOM_NONE,
                                     .allow_empty = true,
                                     .offline = true,
                                 });
    if (!error)
        return shmbloom_rebuild_commit(rebuild, NULL);
    shmbloom_rebuild_abort(rebuild);
    return error;
}
