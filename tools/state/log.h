/* The file in which `serve` logs a filter's adds. It is a row of records, each checksummed and
 * synced before the next is written, so a crash can tear only the last. Every record repeats all
 * that serve must remember of the filter, and the last whole one counts. docs/formats.md gives the
 * bytes. */
#ifndef STATE_LOG_H
#define STATE_LOG_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LOG_MOST_HASHES 65536

enum {
    LOG_STOPPED = 1,        /* serve logged every add, and then stopped */
    LOG_TOOK_ADDS = 2,      /* the filter has taken an add at some time */
    LOG_UNSURE = 4,         /* the filter may have taken adds that are stored nowhere */
    LOG_HAS_BASE = 8,       /* the filter has more keys, in a snapshot or a source */
    LOG_SAVING = 16,        /* a snapshot of this segment may have replaced `snapshot` */
    LOG_RECOVERING = 32,    /* serve has disabled the filter until all its keys are back */
    LOG_GOES_WITH_DROP = 64 /* to drop the filter is to start anew */
};

/* Times are by the clock of the segment with this identity, and 0 for never. */
struct log_state {
    uint64_t identity;
    uint64_t seed;
    uint64_t fingerprint;   /* equal for filters to which a hash means the same */
    uint64_t position;      /* in the segment's journal, up to which adds are logged */
    int64_t stamp_ms;       /* no add of this record is later */
    int64_t wall_ms;        /* the same moment, in ms since 1970 */
    int64_t inherited_ms;   /* when the segment was given the adds that other segments logged */
    int64_t gap_ms;         /* when adds last went unlogged, if no save has covered that */
    int64_t merged_ms;      /* the segment's, as last seen */
    int64_t saved_ms;       /* when the snapshot in the state folder was begun */
    uint64_t snapshot;      /* the fingerprint of the section's file as serve loaded or wrote it */
    uint64_t source_keys;   /* how many the last source had, or 0 */
    int64_t source_wall_ms; /* its time, if it was a file */
    uint32_t owner;         /* of the segment */
    uint32_t flags;
};

struct log {
    int fd; /* -1 if it is not open */
    char path[PATH_MAX];
    uint64_t bytes;
    uint64_t hashes;        /* in all its records */
    int64_t oldest_ms;      /* of those, as the last record's segment counts; INT64_MAX for none */
    bool is_damaged;        /* records are missing from before its end */
    struct log_state state; /* of the last record; zero if there is none */
};

/* Those that return int give 0 or a negative errno. */

/* Open or create it, and cut off a torn end. -EBUSY if another process has it open. */
int log_open(struct log *log, const char *path);
void log_close(struct log *log);

/* The last record of a log that another process may have open. -EPERM unless this user or root
 * owns it. */
int log_peek(int folder, const char *name, struct log_state *state);

/* Append a record with the log's state, and sync it. After an error the file is as before. */
int log_append(struct log *log, const uint64_t *hashes, size_t count);

typedef int log_visitor(void *context, const struct log_state *state, const uint64_t *hashes,
                        size_t count);

/* Visit the records that have hashes, until `visit` returns nonzero. */
int log_replay(const struct log *log, log_visitor *visit, void *context);

/* Replace it with a log of the same state, without the hashes of its first `bytes` or of before
 * `from_ms`. */
int log_cut(struct log *log, uint64_t bytes, int64_t from_ms);

#endif
