/* One host's part in replicating one filter, and why its "absent" can be trusted.
 *
 * Each member appends its adds to one stream and reads everyone's. Every entry says how far its
 * sender has read. Some of a host's own entries are *marks*, for which it notes its own clock.
 *
 * Freshness. An entry that is COMPLETE, from a member that has read my mark, follows all the adds
 * that the member took before I wrote that mark. Once every member has so echoed a mark, I have
 * every add from before its time: the mark is *covered*, and my deadline is its time plus the span.
 * No two clocks are ever compared.
 *
 * Loss. Redis may lose anything. Each entry names its predecessor, so a reader notices a gap; and
 * an append is refused unless Redis has the sender's previous one, so a sender notices too. A host
 * answers for its own adds until every member has read past them, which *confirms* them. After a
 * gap it sends all the others again: from its journal or, if that has wrapped, as a *patch* that
 * holds its whole filter.
 *
 * Joining. Confirmed adds are not sent again, so a host is *whole* only if it has been a member
 * since it restored a snapshot and read an unbroken stream from there. Only a whole host confirms,
 * publishes snapshots or answers. If no member is whole, one founds the fleet from the source.
 *
 * Eviction. A snapshot that gives up on some members begins an *era*. The answers of a host in a
 * later era prove nothing to one in an earlier, which must first adopt that snapshot or, if it was
 * evicted or has missed an era, join again. */
#ifndef FLEET_FLEET_H
#define FLEET_FLEET_H

#include "common/job.h"
#include "fleet/ledger.h"
#include "fleet/store.h"
#include "fleet/transfer.h"

#include <shmbloom_fault.h>

#define FLEET_MARKS 65536
#define FLEET_RECENT_PLACES 65536
#define FLEET_UNREAD_MARKS 1024

struct mark {
    struct place place;
    int64_t written_ms;
    uint64_t appended_bytes; /* of its receipt */
    uint64_t through;        /* it follows all of this host's adds before this position */
    uint64_t round;          /* ...unless the host has been asked to resend since */
};

/* Of the member at the same index in the ledger. The places are in the stream as now read. */
struct peer {
    uint64_t acked_index;  /* it has read up to here */
    uint64_t echoed_index; /* and has sent all that it took before it read this */
    struct standing standing;
    bool is_foreign; /* its hashes mean nothing here */
};

enum duty {
    DUTY_NONE,
    DUTY_JOINING, /* restoring the snapshot, and then waiting to be covered */
    DUTY_FOUNDING,
    DUTY_ADOPTING, /* a whole host restores another's rebuild */
    DUTY_REBUILDING,
    DUTY_COVERING, /* waiting for a covered mark to publish at */
    DUTY_UPLOADING,
};

struct fleet {
    const struct options *options;
    struct shmbloom *filter;
    struct shmbloom_replica *replica;
    struct shmbloom_replica_state state; /* as of this step */
    struct link writer;
    struct link reader;
    int64_t connected_ms; /* 0 while a link is down */
    char reported[256];   /* the problem with Redis that was last logged */

    /* roster.c */
    struct ledger ledger;
    struct peer peers[LEDGER_MOST_MEMBERS];
    bool roster_is_stale; /* Redis may know members that this host does not */
    bool roster_is_full;
    int64_t roll_call_ms;

    /* marks.c */
    struct mark marks[FLEET_MARKS]; /* a ring, of which the last `unread_marks` are not yet read */
    uint64_t first_mark;
    uint64_t end_mark;
    uint64_t unread_marks;

    /* sender.c */
    uint64_t position; /* in the journal, up to which adds have been sent */
    uint64_t round;
    uint64_t latest_nonce;
    uint64_t first_index; /* of this process's first entry since Redis last lost one */
    uint32_t owed_flags;
    bool owes_ack;
    uint64_t awaited_sent;
    int64_t beat_ms;
    struct job patching;
    uint64_t patch_position; /* 0, or 1 more than where the journal takes over from the patch */
    bool patch_is_ready;
    bool must_patch;
    struct receipt receipt; /* of the latest append */
    int64_t announced_ms;   /* when this host heard of the receipt's announcement */

    /* receiver.c */
    struct place place;
    uint64_t moves; /* of the place, other than by reading; each voids the reply that is awaited */
    uint64_t asked_moves;
    bool asked;
    int64_t asked_ms;
    struct place recent[FLEET_RECENT_PLACES];
    struct job merging;
    uint64_t merging_patch;
    uint64_t merged_patch;

    /* duties.c */
    enum duty duty;
    struct job working;
    bool duty_is_spoilt; /* by a gap in the stream */
    bool duty_has_failed;
    struct announcement subject;
    uint64_t subject_bytes;    /* of the stream, up to the place of one that this host publishes */
    uint64_t useless_snapshot; /* to this host */
    uint64_t snapshot_complained_of;
    int64_t look_ms;

    struct blob *uploads; /* two, shared with jobs: a patch and a snapshot */
};

static inline bool fleet_is_whole(const struct fleet *fleet)
{
    return fleet->ledger.standing.lineage != 0;
}

static inline int64_t fleet_span_ms(const struct fleet *fleet)
{
    return fleet->options->fleet.deadline_ms;
}

/* roster.c: the members. */
int roster_find(const struct fleet *fleet, uint64_t id);
int roster_admit(struct fleet *fleet, uint64_t id, const struct host *host); /* -1 if it is full */
void roster_drop(struct fleet *fleet, int index);
void roster_note_alive(struct fleet *fleet, uint32_t index);

/* Drop those of `among`, or of all if it is NULL, that are out of the fleet as of the subject.
 * False if Redis cannot tell. */
bool roster_drop_evicted(struct fleet *fleet, const struct evicted *among);
bool roster_is_silent(const struct fleet *fleet, uint32_t index);
bool roster_is_evictable(const struct fleet *fleet, uint32_t index);
void roster_step(struct fleet *fleet);
void roster_save(struct fleet *fleet);

/* marks.c: what the members' answers prove. */
void marks_add(struct fleet *fleet, struct mark mark);
void marks_read_back(struct fleet *fleet, struct place place);
void marks_forget(struct fleet *fleet);
const struct mark *marks_at_or_before(const struct fleet *fleet, uint64_t index);
const struct mark *marks_covered(const struct fleet *fleet, bool ignoring_evictable);
void marks_settle(struct fleet *fleet);

/* sender.c: this host's adds. */
void sender_step(struct fleet *fleet);
void sender_rewind(struct fleet *fleet);

/* Start afresh: forget the marks, rewind, and send these flags with any that may have been lost. */
void sender_owe(struct fleet *fleet, uint32_t flags);

/* receiver.c: everyone's entries. */
void receiver_step(struct fleet *fleet, int timeout_ms);
void receiver_move_to(struct fleet *fleet, struct place place);
void receiver_note_gap(struct fleet *fleet);

/* duties.c: joining, rebuilding and publishing. */
void duties_step(struct fleet *fleet);

/* Compare another's standing with this host's, and stop being whole if it prevails. Returns whether
 * what a host of that standing has read counts for this one. */
bool duties_meet(struct fleet *fleet, struct standing standing);

#endif
