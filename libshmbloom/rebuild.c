#include "rebuild.h"

#include "create.h"
#include "drop.h"
#include "probe/probe.h"
#include "recipe.h"
#include "space.h"
#include "swap.h"
#include "view.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A layer sized from its source has room for a quarter more keys, and for at least this many. */
#define LEAST_HEADROOM_KEYS 1000

static int fd_of(const struct shmbloom_rebuild *rebuild)
{
    return rebuild->admin.segment->file->fd;
}

/* Swap in a starter layer and mark the filter unloaded, which releases the old layers. */
static int go_offline(struct shmbloom_rebuild *rebuild, uint64_t needed_bytes)
{
    struct admin *admin = &rebuild->admin;
    struct layer starter;
    struct swap swap = {&starter, 1, rebuild->source.cutoff_ms, admin->state};
    struct layer_spec spec = recipe_starter_layer(&admin->segment->settings, &admin->state);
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

int rebuild_make_room(struct shmbloom_rebuild *rebuild, uint64_t bytes)
{
    struct shmbloom_rebuild_report *report = &rebuild->report;
    report->needed_bytes = space_needed(bytes) + SPACE_SPARE_BYTES;
    report->free_bytes = space_measure(fd_of(rebuild)).free_bytes;
    if (report->free_bytes >= report->needed_bytes)
        return 0;
    return rebuild->offline ? go_offline(rebuild, report->needed_bytes) : -ENOSPC;
}

static int make_first_layer(struct shmbloom_rebuild *rebuild)
{
    const struct settings *settings = &rebuild->admin.segment->settings;
    const struct state *next = &rebuild->draft.next;
    if (!recipe_is_attainable(settings, next))
        return -EDOM;
    struct layer_spec spec = recipe_first_layer(settings, next);
    rebuild->report.capacity = next->capacity;
    int error = rebuild_make_room(rebuild, format_layer_bytes(&spec));
    if (!error)
        error = draft_add_layer(&rebuild->draft, spec);
    fault_point("rebuild.allocated");
    return error;
}

static int create_missing(struct shmbloom_rebuild *rebuild, const struct shmbloom *filter,
                          const struct shmbloom_options *options)
{
    struct shmbloom_options unloaded = *options;
    unloaded.unloaded = true;
    int error = create_segment(&filter->path, &unloaded, NULL);
    rebuild->created = !error;
    if (error == -ENOSPC) {
        rebuild->report.needed_bytes = create_bytes(&unloaded) + SPACE_SPARE_BYTES;
        rebuild->report.free_bytes = space_measure(-1).free_bytes;
    }
    return error == -EEXIST ? 0 : error;
}

static int lock_filter(struct shmbloom_rebuild *rebuild, struct shmbloom *filter,
                       const struct shmbloom_options *options, bool may_create)
{
    struct segment *segment;
    int error = filter->writable ? view_take_segment(filter, &segment) : -EROFS;
    if (error == -ENOENT && may_create) {
        error = create_missing(rebuild, filter, options);
        if (!error)
            error = view_take_segment(filter, &segment);
    }
    if (error)
        return error;
    error = access_verify_owner(&rebuild->access, segment->file->fd);
    if (!error && recipe_contradicts(options, &segment->settings))
        error = -ENOTUNIQ;
    if (!error)
        error = admin_lock(&rebuild->admin, segment, LOCK_LONG);
    segment_release(segment);
    return error;
}

static int prepare(struct shmbloom_rebuild *rebuild, const struct shmbloom_rebuild_options *options)
{
    const struct state *state = &rebuild->admin.state;
    struct draft *draft = &rebuild->draft;
    if (state->flags & STATE_DROPPED)
        return -ENOENT;
    atomic_store(&rebuild->admin.segment->header->last_attempt_error, -EINPROGRESS);
    fault_point("rebuild.locked");
    int error = swap_resume(&rebuild->admin);
    if (error)
        return error;
    /* Another rebuild may have loaded the filter between its creation and our lock. */
    rebuild->created &= state->rebuilds == 0;
    rebuild->cancel = options->cancel;
    rebuild->offline = options->offline;
    rebuild->report.previous_keys = state->last.keys;
    draft->admin = &rebuild->admin;
    draft->probe = probe_best();
    draft->next = *state;
    recipe_amend(&draft->next, &options->filter);

    error = source_begin(&rebuild->source, &rebuild->admin, options, &rebuild->report.older_by_ms);
    if (!error && !(draft->most_layers = swap_room(&rebuild->admin, rebuild->source.cutoff_ms)))
        error = -EMLINK;
    return error;
}

int rebuild_start(struct shmbloom_rebuild **out, struct shmbloom *filter,
                  const struct shmbloom_rebuild_options *options, bool may_create)
{
    static const struct shmbloom_rebuild_options defaults;
    struct shmbloom_rebuild *rebuild = *out = calloc(1, sizeof *rebuild);
    if (!rebuild)
        return -ENOMEM;
    rebuild->began_ms = clock_read_ms(CLOCK_MONOTONIC);
    if (recipe_validate(&options->filter) != 0 || source_validate(options) != 0 ||
        memcmp(options->reserved, defaults.reserved, sizeof defaults.reserved) != 0)
        return -EINVAL;
    int error = access_resolve(&rebuild->access, &options->filter);
    if (!error)
        error = lock_filter(rebuild, filter, &options->filter, may_create);
    return error ? error : prepare(rebuild, options);
}

static void describe_draft(struct shmbloom_rebuild *rebuild)
{
    const struct draft *draft = &rebuild->draft;
    struct shmbloom_rebuild_report *report = &rebuild->report;
    report->error_rate = draft->next.error_rate;
    report->filter_bytes = draft_bytes(draft);
    report->capacity = 0;
    for (uint32_t i = 0; i < draft->layer_count; i++)
        report->capacity += draft->layers[i].spec.capacity;
}

static int publish(struct shmbloom_rebuild *rebuild)
{
    struct admin *admin = &rebuild->admin;
    struct shmbloom_rebuild_report *report = &rebuild->report;
    const struct draft *draft = &rebuild->draft;
    struct swap swap = {draft->layers, draft->layer_count, rebuild->source.cutoff_ms, draft->next};
    swap.next.flags |= STATE_LOADED;
    struct journal_replay replay;
    int error = swap_begin(admin, &swap, &replay);
    if (!error)
        error = source_check_gap(&rebuild->source, &admin->state, replay.complete);
    if (error)
        return error;
    rebuild->created = false;
    clock_raise(&admin->segment->header->journal_floor_ms, rebuild->floor_ms);

    describe_draft(rebuild);
    report->carried_adds = replay.entries;
    report->took_ms = (uint64_t)(clock_read_ms(CLOCK_MONOTONIC) - rebuild->began_ms);
    swap.next.released_before_ms = 0;
    /* A row that was deleted before the source was read may have its remove still to come. */
    swap.next.removes_from_ms = clock_now_ms() + rebuild->source.carry_ms;
    swap.next.rebuilds++;
    swap.next.last = (struct last_rebuild){
        .source_ms = rebuild->source.time_ms,
        .finished_ms = clock_now_ms(),
        .took_ms = report->took_ms,
        .keys = draft->next.last.keys,
        .carried_adds = report->carried_adds,
    };
    error = swap_finish(admin, &swap, replay);
    report->kept_layers = admin->state.layer_count - draft->layer_count;
    return error;
}

static int still_wanted(const struct shmbloom_rebuild *rebuild)
{
    if (rebuild->cancel && *rebuild->cancel)
        return -ECANCELED;
    int error = segment_verify(rebuild->admin.segment);
    if (error)
        return error == -ENOENT ? -EIDRM : error;
    return admin_holds_lock(&rebuild->admin) ? 0 : -ENOLCK;
}

static void release(struct shmbloom_rebuild *rebuild, int error)
{
    draft_free(&rebuild->draft);
    if (rebuild->admin.segment) {
        if (admin_holds_lock(&rebuild->admin) && error != -EIDRM)
            atomic_store(&rebuild->admin.segment->header->last_attempt_error, error);
        if (rebuild->created)
            drop_if_unused(&rebuild->admin);
        admin_unlock(&rebuild->admin);
    }
    free(rebuild);
}

int rebuild_end(struct shmbloom_rebuild *rebuild, int error, struct shmbloom_rebuild_report *report)
{
    if (!error) {
        fault_point("rebuild.filled");
        error = still_wanted(rebuild);
    }
    if (!error)
        error = access_apply(&rebuild->access, fd_of(rebuild));
    if (!error)
        error = publish(rebuild);
    if (report)
        *report = rebuild ? rebuild->report : (struct shmbloom_rebuild_report){0};
    if (rebuild)
        release(rebuild, error);
    return error;
}

void shmbloom_rebuild_abort(struct shmbloom_rebuild *rebuild)
{
    rebuild_end(rebuild, -ECANCELED, NULL);
}

int shmbloom_rebuild_begin(struct shmbloom_rebuild **out, struct shmbloom *filter,
                           const struct shmbloom_rebuild_options *options,
                           struct shmbloom_rebuild_report *report)
{
    static const struct shmbloom_rebuild_options defaults;
    struct shmbloom_rebuild *rebuild;
    *out = NULL;
    if (!options)
        options = &defaults;
    int error = rebuild_start(&rebuild, filter, options, true);
    /* No source knows when a window's keys were added. */
    if (!error && rebuild->admin.segment->settings.window_ms)
        error = -ENOTTY;
    if (!error && options->filter.capacity)
        error = make_first_layer(rebuild);
    if (error)
        return rebuild_end(rebuild, error, report);
    if (report)
        *report = rebuild->report;
    *out = rebuild;
    return 0;
}

int shmbloom_rebuild_feed_aliases(struct shmbloom_rebuild *rebuild, const struct shmbloom_key *keys,
                                  size_t count)
{
    if (!rebuild->feed_error)
        rebuild->feed_error = draft_feed(&rebuild->draft, keys, count);
    return rebuild->feed_error;
}

int shmbloom_rebuild_feed(struct shmbloom_rebuild *rebuild, const struct shmbloom_key *keys,
                          size_t count)
{
    rebuild->report.keys += count;
    return shmbloom_rebuild_feed_aliases(rebuild, keys, count);
}

static int size_from_source(struct shmbloom_rebuild *rebuild)
{
    uint64_t keys = rebuild->draft.spool.count;
    uint64_t recent =
        journal_replay(&rebuild->admin.segment->journal, rebuild->source.cutoff_ms, NULL, NULL)
            .entries;
    uint64_t headroom = keys / 4 > recent ? keys / 4 : recent;
    keys += headroom > LEAST_HEADROOM_KEYS ? headroom : LEAST_HEADROOM_KEYS;
    rebuild->draft.next.capacity = keys < SHMBLOOM_MAX_CAPACITY ? keys : SHMBLOOM_MAX_CAPACITY;
    return make_first_layer(rebuild);
}

int shmbloom_rebuild_commit(struct shmbloom_rebuild *rebuild,
                            struct shmbloom_rebuild_report *report)
{
    int error = rebuild->feed_error ? rebuild->feed_error : still_wanted(rebuild);
    if (!error)
        error = source_judge(&rebuild->source, rebuild->report.keys, rebuild->report.previous_keys);
    rebuild->draft.next.last.keys = rebuild->report.keys;
    if (!error && !rebuild->draft.layer_count)
        error = size_from_source(rebuild);
    if (!error)
        error = draft_finish(&rebuild->draft, rebuild->cancel);
    return rebuild_end(rebuild, error, report);
}

int shmbloom_clear(struct shmbloom *filter)
{
    static const struct shmbloom_rebuild_options from_nothing = {.carry_ms = SHMBLOOM_NONE,
                                                                 .offline = true};
    struct shmbloom_rebuild *rebuild;
    int error = rebuild_start(&rebuild, filter, &from_nothing, false);
    if (!error && (atomic_load(&rebuild->admin.segment->header->state_word) & WORD_REPLICATED))
        error = -EREMOTE;
    if (!error) {
        rebuild->draft.next.last.keys = 0;
        error = make_first_layer(rebuild);
    }
    return rebuild_end(rebuild, error, NULL);
}
