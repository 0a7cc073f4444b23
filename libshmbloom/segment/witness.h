/* Dating a source by what it holds. A file's times say when it was written or copied, not when its
 * keys left the database. But a key that was new to the filter when it was added was not in the
 * database before, so a source that holds it was read afterwards.
 *
 * The header keeps a sample of such keys, the witnesses: a few from the last moments, and ever
 * fewer from further back. Level L has the first new key of each of its last periods of 64 ms *
 * 4^L. */
#ifndef SHMBLOOM_WITNESS_H
#define SHMBLOOM_WITNESS_H

#include "segment/format.h"

#define WITNESS_SIEVE_BITS 16384

/* The header has one. `serve` keeps another, which outlives the segment. */
typedef union journal_slot witness_table[WITNESS_LEVELS][WITNESSES_PER_LEVEL];

/* Offer a key that has just proved new. Lock-free. */
void witness_offer(struct header *header, uint64_t hash, int64_t stamp_ms);
void witness_table_offer(witness_table table, uint64_t hash, int64_t stamp_ms);

/* A private copy of the witnesses, oldest first, and which of them a source has shown. */
struct witnesses {
    size_t count;
    struct witness {
        int64_t stamp_ms;
        uint64_t hash;
        bool is_in_source;
    } all[WITNESS_LEVELS * WITNESSES_PER_LEVEL];
    uint64_t sieve[WITNESS_SIEVE_BITS / 64]; /* rules out nearly every key without a search */
};

/* A witness from after now is garbage, and is left out. */
void witnesses_read(struct witnesses *witnesses, struct header *header);
void witness_table_read(struct witnesses *witnesses, witness_table table, int64_t now_ms);

void witnesses_look_for(struct witnesses *witnesses, const uint64_t *hashes, size_t count);

/* A time before the source was read, or 0 if it shows none. */
int64_t witnesses_date_ms(const struct witnesses *witnesses);

#endif
