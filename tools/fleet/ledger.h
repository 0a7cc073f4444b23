/* What a replicator knows of its fleet. It is kept in the segment, where it lasts exactly as long
 * as the keys that it describes, so a restart carries on from it and `info` can show it. */
#ifndef FLEET_LEDGER_H
#define FLEET_LEDGER_H

#include "fleet/wire.h"

#include <shmbloom_replica.h>

#define LEDGER_MOST_MEMBERS 1000

struct member {
    uint64_t id;
    int64_t heard_ms; /* by monotonic_now_ms(), like every time here */
    struct host host;
};

enum acquaintance {
    MEMBER_UNHEARD, /* known only from Redis's records, or from old entries */
    MEMBER_HEARD,
    MEMBER_SUCCEEDED, /* not heard since another member of its name appeared: it has rebooted */
};

struct ledger {
    uint64_t version;
    uint64_t id; /* this member's */
    struct host host;
    struct standing standing; /* not zero once this host has every add that was ever confirmed */
    uint64_t base;
    struct evicted evicted;
    struct place place; /* the stream is applied up to here */
    int64_t deadline_span_ms;
    int64_t covered_ms; /* it has every add that any member took before this */
    int64_t written_ms;
    uint8_t unsettled_flags; /* sent, and not known to have been read by every member */
    uint8_t owes_patch;      /* it has keys that its journal never met */
    uint8_t is_leaving;      /* the others may already have stopped waiting for it */
    uint8_t has_left;
    uint32_t member_count;
    uint8_t acquaintance[LEDGER_MOST_MEMBERS];
    struct member members[LEDGER_MOST_MEMBERS]; /* the others */
};

/* False, with the ledger zero, if the segment has none that is sound. */
bool ledger_read(struct ledger *ledger, struct shmbloom_replica *replica);
int ledger_write(struct ledger *ledger, struct shmbloom_replica *replica);

/* The same for a filter by name. The caller frees it. NULL if there is none. */
struct ledger *ledger_fetch(const char *name);

/* Not heard for a whole deadline, as far as this host could hear. */
bool ledger_is_silent(const struct ledger *ledger, const struct member *member);

#endif
