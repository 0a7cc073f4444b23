/* Turning a column's values into keys, and passing them on in batches. */
#ifndef POSTGRES_KEYS_H
#define POSTGRES_KEYS_H

#include "database/database.h"

#define PG_BATCH_KEYS 512
#define PG_BATCH_BYTES 32768

enum pg_value_kind {
    PG_TEXT,
    PG_BYTEA,
    PG_INTEGER,
    PG_NUMERIC,
    PG_UUID,
};

/* Set the first three members, and zero the counts. */
struct pg_keys {
    enum pg_value_kind kind;
    keys_fn *take;
    void *context;
    size_t count;
    size_t bytes;
    struct shmbloom_key keys[PG_BATCH_KEYS];
    char space[PG_BATCH_BYTES];
};

/* A value in the type's binary form, but for numeric, which comes as bigint. */
bool pg_keys_add_binary(struct pg_keys *keys, char *value, size_t len, struct problem *problem);

/* A value in the type's text form. */
bool pg_keys_add_text(struct pg_keys *keys, const char *value, size_t len, struct problem *problem);

bool pg_keys_flush(struct pg_keys *keys, struct problem *problem);

#endif
