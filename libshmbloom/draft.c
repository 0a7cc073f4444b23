#include "draft.h"

#include "probe/probe.h"
#include "recipe.h"
#include "space.h"

#include <errno.h>

#define HASHES_BETWEEN_CANCEL_CHECKS ((size_t)1 << 20)

int draft_add_layer(struct draft *draft, struct layer_spec spec)
{
    if (draft->layer_count == draft->most_layers)
        return -EMLINK;
    int error = layer_create(&draft->layers[draft->layer_count], draft->admin->segment->file->fd,
                             spec, SPACE_SPARE_BYTES);
    if (error)
        return error;
    draft->layer_count++;
    draft->room = draft->next.flags & STATE_GROWS ? spec.capacity : UINT64_MAX;
    return 0;
}

uint64_t draft_bytes(const struct draft *draft)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < draft->layer_count; i++)
        bytes += format_layer_bytes(&draft->layers[i].spec);
    return bytes;
}

static void grow(struct draft *draft)
{
    struct layer_spec spec = recipe_grown_layer(&draft->admin->segment->settings, &draft->next,
                                                &draft->layers[draft->layer_count - 1].spec);
    uint64_t max_bytes = draft->next.max_bytes;
    if ((max_bytes && draft_bytes(draft) + format_layer_bytes(&spec) > max_bytes) ||
        draft_add_layer(draft, spec) != 0)
        draft->room = UINT64_MAX;
}

static void fill(struct draft *draft, struct probe_source source, size_t count)
{
    /* A child of fork() shares the layers, which its parent may have published by now. */
    while (count && admin_holds_lock(draft->admin)) {
        if (draft->room == 0)
            grow(draft);
        const struct layer *layer = &draft->layers[draft->layer_count - 1];
        size_t step = count < draft->room ? count : draft->room;
        draft->probe->fill(layer, source, step);
        layer_count_keys(layer, 0, step);
        draft->room -= step;
        if (source.keys)
            source.keys += step;
        else
            source.hashes += step;
        count -= step;
    }
}

static void fill_pending(struct draft *draft)
{
    fill(draft, (struct probe_source){.hashes = draft->pending}, draft->pending_count);
    draft->pending_count = 0;
}

int draft_feed(struct draft *draft, const struct shmbloom_key *keys, size_t count)
{
    const struct segment *segment = draft->admin->segment;
    if (!draft->layer_count && count) {
        uint64_t *hashes = spool_extend(&draft->spool, count);
        if (!hashes)
            return -ENOMEM;
        draft->probe->hash_many(segment->hasher, keys, count, hashes);
        return 0;
    }
    if (count >= PROBE_BATCH_KEYS) {
        fill(draft, (struct probe_source){keys, NULL, segment->hasher}, count);
        return 0;
    }
    /* Too few to keep the memory busy: gather them. */
    if (count > DRAFT_PENDING_HASHES - draft->pending_count)
        fill_pending(draft);
    draft->probe->hash_many(segment->hasher, keys, count, draft->pending + draft->pending_count);
    draft->pending_count += count;
    return 0;
}

int draft_finish(struct draft *draft, const volatile sig_atomic_t *cancel)
{
    const struct spool *spool = &draft->spool;
    for (size_t done = 0; done < spool->count; done += HASHES_BETWEEN_CANCEL_CHECKS) {
        size_t left = spool->count - done;
        if (cancel && *cancel)
            return -ECANCELED;
        fill(draft, (struct probe_source){.hashes = spool->hashes + done},
             left < HASHES_BETWEEN_CANCEL_CHECKS ? left : HASHES_BETWEEN_CANCEL_CHECKS);
    }
    fill_pending(draft);
    return 0;
}

void draft_free(struct draft *draft)
{
    for (uint32_t i = 0; i < draft->layer_count; i++)
        layer_unmap(&draft->layers[i]);
    spool_free(&draft->spool);
}
