/* When and how `serve` rebuilds a filter from its source. It all follows from the segment, so it
 * carries on across restarts. */
#ifndef SERVE_SCHEDULE_H
#define SERVE_SCHEDULE_H

#include "../options.h"

static inline bool schedule_has_source(const struct options *options)
{
    return options->serve.rebuild_every_ms != 0;
}

bool schedule_rebuild_is_due(const struct options *options, const struct shmbloom_info *info);

/* A job, given a section's options. */
int schedule_rebuild(const void *options);

#endif
