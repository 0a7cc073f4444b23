/* What hosts put into Redis. The structures are sent as they are: little-endian, with no padding.
 */
#ifndef FLEET_WIRE_H
#define FLEET_WIRE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WIRE_VERSION 1
#define WIRE_MOST_HASHES 4096
#define WIRE_MOST_EVICTED 16

/* A place in the stream. Indexes come round again after a flush or a failover; nonces do not. */
struct place {
    uint64_t index;
    uint64_t nonce;
};

/* Which fleet a host's keys are those of. All zero for a host that is still joining. */
struct standing {
    uint64_t lineage; /* from the time that the fleet was founded; of two, the older prevails */
    uint64_t era;     /* the count of evictions, above the wall time of the latest */
};

/* If Redis loses an eviction, another may take its count. The time tells the two apart. */
#define WIRE_ERA_TIME_BITS 44

static inline uint64_t wire_evictions(struct standing standing)
{
    return standing.era >> WIRE_ERA_TIME_BITS;
}

struct host {
    char name[32]; /* ends with NUL */
    uint32_t boot; /* these two tell apart containers that share a name */
    uint32_t shm;
};

enum {
    ENTRY_COMPLETE = 1,  /* the sender has now sent every add that it took before it read `seen` */
    ENTRY_WANTS_ACK = 2, /* a caller is waiting: answer at once */
    ENTRY_RESEND = 4,    /* the sender may have missed entries: send again what is not confirmed */
    ENTRY_BROKE = 8,     /* and the stream may lack confirmed adds, so it cannot serve a joiner */
    ENTRY_LEAVES = 16,
};

/* A snapshot, cut into chunks. */
struct blob {
    uint64_t id; /* 0 for none */
    uint64_t chunks;
};

/* Followed by hashes. */
struct entry_head {
    uint32_t version;
    uint32_t flags;
    uint64_t sender;
    uint64_t nonce;
    uint64_t fingerprint;
    struct standing standing;
    struct place seen; /* the sender has applied the stream up to here, or is not answering */
    struct blob patch; /* the sender's whole filter, in place of adds that its journal lost */
    uint64_t useless_snapshot; /* one that the sender cannot join from */
    struct host host;
};

struct entry {
    struct entry_head head;
    uint64_t hashes[WIRE_MOST_HASHES];
};

struct evicted {
    uint64_t members[WIRE_MOST_EVICTED]; /* at the start of the era; the unused are 0 */
};

/* The published snapshot, which has every add that any member took before `place` was written. */
struct announcement {
    uint64_t version;
    uint64_t fingerprint;
    struct blob blob;
    struct place place;
    struct standing standing;
    uint64_t base; /* the wall time of the rebuild that it stems from */
    struct evicted evicted;
};

/* What Redis keeps of each member, beside the stream. */
struct record {
    uint64_t nonce; /* of its latest entry */
    struct host host;
};

/* These check bytes from Redis and copy them. wire_entry() returns the count of hashes, or -1. */
int wire_entry(struct entry *entry, const void *bytes, size_t len);
bool wire_announcement(struct announcement *announcement, const void *bytes, size_t len);
bool wire_record(struct record *record, const void *bytes, size_t len);

bool wire_lists(const struct evicted *evicted, uint64_t member);

/* Not zero. */
uint64_t wire_random(void);

#endif
