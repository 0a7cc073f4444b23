#include "schedule.h"

#include "../commands.h"
#include "../fetch.h"

#include <string.h>

/* Early rebuilds keep the source busy for at most a twentieth of the time. */
#define LEAST_EARLY_GAP_MS 2000
#define EARLY_GAP_FACTOR 20

/* A new segment knows nothing of the adds to one that was lost, whose rows may take a carry to
 * reach the source. So once that has passed, it needs a scan that began later. A fleet leaves this
 * to eviction, or every host that joined would cost a scan. */
static bool may_lack_late_rows(const struct shmbloom_info *info, int64_t carry_ms)
{
    if (info->replicated || carry_ms == SHMBLOOM_NONE)
        return false;
    uint64_t settled_ms = SCHEDULE_ORPHAN_MS + (uint64_t)carry_ms;
    return info->age_ms >= settled_ms &&
           info->age_ms - settled_ms < info->last_rebuild.age_ms + info->last_rebuild.took_ms;
}

bool schedule_rebuild_is_due(const struct options *options, const struct shmbloom_info *info)
{
    uint64_t age_ms = info->last_rebuild.age_ms;
    if (!schedule_has_source(options) || info->rebuilding)
        return false;
    if (!info->rebuilds || strcmp(info->state, "unloaded") == 0)
        return true;
    int64_t carry_ms =
        options->rebuild.carry_ms ? options->rebuild.carry_ms : SHMBLOOM_DEFAULT_CARRY_MS;
    if (may_lack_late_rows(info, carry_ms))
        return true;
    /* Sooner than one carry after a rebuild that kept a layer, the next would only keep another. */
    bool would_keep = has_kept_layer(info) && (int64_t)age_ms <= carry_ms;
    if (age_ms >= (uint64_t)options->serve.rebuild_every_ms)
        return !would_keep || info->layer_count < SCHEDULE_MANY_LAYERS;
    return (info->grown || has_kept_layer(info)) && !would_keep && age_ms >= LEAST_EARLY_GAP_MS &&
           age_ms >= EARLY_GAP_FACTOR * info->last_rebuild.took_ms;
}

int schedule_rebuild(const void *options)
{
    struct options how = *(const struct options *)options;
    struct shmbloom_info info;
    /* A capacity that the filter has outgrown would have it grow, and be rebuilt, for ever. */
    if (fetch_info(how.name, &info) == 0 && strcmp(info.kind, "growing") == 0 && !how.fixed &&
        info.count > how.rebuild.filter.capacity)
        how.rebuild.filter.capacity = 0;
    return command_rebuild(&how);
}
