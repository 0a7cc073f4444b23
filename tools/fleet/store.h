/* A filter's keys in Redis, which all start with shmbloom:{NAME}: and so share a hash tag.
 *
 *     seed       the fleet's hash seed           stream     entries, each with its predecessor's
 * nonce state      a record for each member        snapshot   the announcement evicting   members
 * that are to go          chunk:...  pieces of snapshots left       members that have gone lease
 * who may rebuild and publish
 *
 * Nothing here is trusted to last. Each function returns false if the link has failed. */
#ifndef FLEET_STORE_H
#define FLEET_STORE_H

#include "link.h"
#include "wire.h"

#define STORE_CHUNK_BYTES ((size_t)4 << 20)

/* Get the seed. With `offer`, `*seed` becomes it if there is none. */
bool store_seed(struct link *link, bool offer, uint64_t *seed, bool *found);

/* What an append learns, as of the same instant. */
struct receipt {
    uint64_t index; /* 0 if it was refused: Redis does not have the sender's previous entry */
    struct announcement announcement; /* zero if there is none */
    struct evicted evicting;
};

/* `previous` is the nonce of the sender's previous entry, or 0 to append whatever Redis has. */
bool store_append(struct link *link, const struct entry *entry, size_t hash_count,
                  uint64_t previous, struct receipt *receipt);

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
bool store_has_left(struct link *link, uint64_t member, bool *left);
bool store_mark_left(struct link *link, uint64_t member);
bool store_ask_to_evict(struct link *link, uint64_t member);

/* Take or renew the lease. Taking fails if the announcement is no longer that of `snapshot`. */
bool store_hold_lease(struct link *link, uint64_t member, int64_t for_ms, uint64_t snapshot,
                      bool *held);
bool store_release_lease(struct link *link, uint64_t member);

/* Announce a snapshot, trim the stream behind it and forget the evicted, provided that the member
 * holds the lease and Redis still has its latest entry. */
bool store_publish(struct link *link, uint64_t member, uint64_t latest_nonce,
                   const struct announcement *announcement, bool *published);

/* A chunk lasts some hours unless it is kept. `*chunk` is NULL if it has gone. */
bool store_put_chunk(struct link *link, uint64_t blob, uint64_t number, const char *bytes,
                     size_t len);
bool store_get_chunk(struct link *link, uint64_t blob, uint64_t number, redisReply **chunk);
bool store_keep_chunks(struct link *link, struct blob blob, bool keep);

#endif
