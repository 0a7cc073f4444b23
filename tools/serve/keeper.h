/* Looking after one filter: making it when it is missing, loading, rebuilding, tending and saving.
 */
#ifndef SERVE_KEEPER_H
#define SERVE_KEEPER_H

#include "job.h"

#include "../options.h"

struct keeper {
    const struct options *options;
    struct shmbloom *filter;
    struct job loading; /* a rebuild or a restore */
    struct job saving;
    struct job replicating; /* which then does the making and the loading */
    int64_t look_ms;        /* when next to see what is due */
    int64_t save_ms;
    struct keeper *next;
};

/* Make the filter if it is missing, so that it takes adds. NULL once it has said why not. */
struct keeper *keeper_start(const struct options *options);

/* Take the options of a file that was read again. */
void keeper_reconfigure(struct keeper *keeper, const struct options *options);

/* Do what is due, without waiting for it. */
void keeper_step(struct keeper *keeper);

/* End its jobs, save a last snapshot, and free it. The filter stays. False if that save failed. */
bool keeper_stop(struct keeper *keeper);

#endif
