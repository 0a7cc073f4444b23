/* Looking after one filter: making it when it is missing, loading, rebuilding, tending and saving.
 *
 * What outlives a reboot is a snapshot and a log. Between them they hold every add that the
 * filter's source cannot be counted on for: all of them if it has none, those of the last carry if
 * that is a command, and those that no file has borne out if that is a file. record.c keeps them up
 * to date, and recover.c brings them back. */
#ifndef SERVE_KEEPER_H
#define SERVE_KEEPER_H

#include "common/job.h"
#include "ops/schedule.h"
#include "options/options.h"
#include "state/log.h"
#include "state/state_dir.h"

/* Where a filter's keys come from, beside its adds. */
enum origin {
    FROM_NOWHERE,
    FROM_COMMAND,
    FROM_FILE,
    FROM_SHIPPED, /* load = */
    FROM_FLEET,   /* the replicator makes it, loads it and logs its adds in Redis */
};

/* A save that is running. */
struct save {
    bool is_to_section; /* rather than to the state folder */
    bool cuts_log;
    uint64_t log_bytes; /* that it makes needless */
    int64_t began_ms;
    int64_t gap_ms;   /* the log's, which it covers */
    uint64_t version; /* of the filter then */
};

struct keeper {
    const struct options *options;
    enum origin origin;
    struct shmbloom *filter;
    struct shmbloom_replica *segment; /* the one that is looked after; NULL until it is claimed */
    struct log log;                   /* closed if there is no state folder that works */
    struct job attaching;             /* has no process, and only paces the tries */
    struct job logging;               /* likewise */
    struct job loading;               /* a rebuild or a restore */
    struct job saving;
    struct job replicating;
    struct schedule schedule;
    struct save save;
    uint64_t loading_snapshot; /* the fingerprint of the one that was last tried */
    uint64_t saved_version;    /* of the filter at the last save */
    uint64_t seen_rebuilds;
    bool is_marked_disabled;
    bool is_diverted; /* the section's snapshot is another's file */
    bool must_configure;
    int64_t look_ms; /* when next to see what is due */
    int64_t drain_ms;
    int64_t save_ms;
    struct keeper *next;
};

/* Make the filter if it is missing, so that it takes adds. If that fails, it says why, and its
 * steps try again. NULL only if there is no memory. */
struct keeper *keeper_start(const struct options *options);

/* Whether there is a filter that takes adds, or will be once Redis answers. */
bool keeper_is_serving(const struct keeper *keeper);

/* Do what is due, without waiting for it. */
void keeper_step(struct keeper *keeper);

/* End its jobs, log and save for the last time, and free it. The filter stays. With `for_good`, no
 * one is meant to look after it from this state folder any more. False if what it holds could not
 * all be stored. */
bool keeper_stop(struct keeper *keeper, bool for_good);

static inline struct state_path keeper_path(const struct keeper *keeper, const char *ending)
{
    return state_dir_path(keeper->options->serve.state_dir, keeper->options->name, ending);
}

/* ---- recover.c ---- */

/* Make the filter if it is missing, claim it, and give it what the state folder holds of its
 * predecessor. False once it has said why not. */
bool recover_attach(struct keeper *keeper);

/* The segment has lost its name. Save what it holds, and let go of it if that is done. */
bool recover_segment(struct keeper *keeper);

/* Restore the filter's snapshot if it lacks that, or its shipped list if that has changed. */
void recover_start_loading(struct keeper *keeper, const struct shmbloom_info *info);
void recover_note_loaded(struct keeper *keeper);

/* ---- record.c ---- */

/* Append the log's state, with no adds. False once it has said why not. */
bool record_state(struct keeper *keeper);

/* Log the adds so far. */
bool record_adds(struct keeper *keeper);

/* Log, and note a save that has ended. */
void record_step(struct keeper *keeper);

/* Start a save or cut the log, if one is due. */
void record_look(struct keeper *keeper, const struct shmbloom_info *info);

/* Take the section's file for serve's own if a save of this segment may have put it there. */
void record_settle_save(struct keeper *keeper);

/* An abandoned log will lack the filter's later adds, and says so. */
bool record_stop(struct keeper *keeper, bool is_abandoned);

#endif
