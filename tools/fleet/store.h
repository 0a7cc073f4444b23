/* A filter's keys in Redis, which docs/formats.md lists. All start with shmbloom:{NAME}: and so
 * share a hash tag. Each key has a fixed name or expires, so a host that is killed leaves nothing
 * behind.
 *
 * Nothing here is trusted to last. Each function returns false if the link has failed. */
#ifndef FLEET_STORE_H
#define FLEET_STORE_H

#include "fleet/link.h"
#include "fleet/wire.h"

#define STORE_CHUNK_BYTES ((size_t)4 << 20)

/* Get the seed. With `offer`, `*seed` becomes it if there is none. */
bool store_seed(struct link *link, bool offer, uint64_t *seed, bool *found);

/* What an append learns, as of the same instant. */
struct receipt {
    uint64_t index; /* 0 if it was refused: Redis does not have the sender's previous entry */
    struct announcement announcement; /* zero if there is none */
    struct evicted evicting;
    uint64_t appended_bytes; /* to the stream, up to this entry */
    uint64_t trimmed_bytes;  /* of those, up to the announcement's place */
};

/* `previous` is the nonce of the sender's previous entry, or 0 to append whatever Redis has.
 * The seed is put back if it has gone. */
bool store_append(struct link *link, const struct entry *entry, size_t hash_count,
                  uint64_t previous, uint64_t seed, struct receipt *receipt);

/* Ask for the entries after an index; link_poll() then gives the reply, within `block_ms`. */
bool store_ask_for_entries(struct link *link, uint64_t after, int block_ms);

struct stored_entry {
    uint64_t index;
    uint64_t previous_nonce; /* 0 if it has none */
    const char *bytes;       /* NULL if it is not one of ours */
    size_t len;
};

/* False past the last entry of the reply. */
bool store_entry_of(const redisReply *reply, size_t number, struct stored_entry *entry);

bool store_each_member(struct link *link,
                       void (*visit)(void *context, uint64_t member, const struct record *record),
                       void *context);

/* Whether Redis has no record of the other. False too unless it still has the asker's latest entry
 * and an announcement of this standing, without which that would prove nothing. */
bool store_has_forgotten(struct link *link, uint64_t member, uint64_t latest_nonce,
                         struct standing standing, uint64_t other, bool *forgotten);

bool store_has_left(struct link *link, uint64_t member, bool *left);
bool store_ask_to_evict(struct link *link, uint64_t member);
bool store_stop_evicting(struct link *link, uint64_t member);

/* Take or renew the lease. Taking fails if the announcement is no longer that of `snapshot`. */
bool store_hold_lease(struct link *link, uint64_t member, int64_t for_ms, uint64_t snapshot,
                      bool *held);
bool store_release_lease(struct link *link, uint64_t member);

/* Announce a snapshot, trim the stream behind it and, if it `evicts`, forget the evicted; provided
 * that the member holds the lease, and Redis still has its latest entry and every chunk.
 * `appended_bytes` are those of the receipt for the snapshot's place. */
bool store_publish(struct link *link, uint64_t member, uint64_t latest_nonce,
                   const struct announcement *announcement, uint64_t appended_bytes, bool evicts,
                   bool *published);

/* Drop the entries before an index. */
bool store_trim(struct link *link, uint64_t index);

/* The last two snapshots that were published stay. Any other blob goes once it has not been written
 * or read for a while. `*chunk` is NULL if it has gone. */
bool store_put_chunk(struct link *link, uint64_t blob, uint64_t number, const char *bytes,
                     size_t len);
bool store_get_chunk(struct link *link, uint64_t blob, uint64_t number, redisReply **chunk);
bool store_discard_blob(struct link *link, uint64_t blob);

#endif
