/* When and how `serve` rebuilds a filter from its source. It all follows from the segment, so it
 * carries on across restarts. */
#ifndef SERVE_SCHEDULE_H
#define SERVE_SCHEDULE_H

#include "../options.h"

/* Workers go on adding to a deleted segment for up to a second. A scan of the source that began
 * sooner could miss those keys. */
#define SCHEDULE_ORPHAN_MS 1500

/* Two filters with fewer layers than this always have room for each other's. */
#define SCHEDULE_MANY_LAYERS (SHMBLOOM_MAX_LAYERS / 4)

static inline bool schedule_has_source(const struct options *options)
{
    return options->serve.rebuild_every_ms != 0;
}

bool schedule_rebuild_is_due(const struct options *options, const struct shmbloom_info *info);

/* A job, given a section's options. */
int schedule_rebuild(const void *options);

#endif
