#include "fleet/ledger.h"

#include "common/clock.h"

#include <stdlib.h>
#include <string.h>

#define LEDGER_VERSION 1

_Static_assert(sizeof(struct ledger) <= SHMBLOOM_REPLICA_NOTE_BYTES, "it is the segment's note");

static size_t bytes_of(const struct ledger *ledger)
{
    return offsetof(struct ledger, members) + ledger->member_count * sizeof ledger->members[0];
}

static bool is_time(int64_t ms)
{
    return ms >= 0 && ms < INT64_MAX / 4;
}

static bool is_plain(const struct host *host)
{
    struct record record = {.host = *host};
    struct record plain;
    return wire_record(&plain, &record, sizeof record) &&
           memcmp(plain.host.name, host->name, sizeof host->name) == 0;
}

bool ledger_read(struct ledger *ledger, struct shmbloom_replica *replica)
{
    memset(ledger, 0, sizeof *ledger);
    int bytes = shmbloom_replica_read_note(replica, ledger, sizeof *ledger);
    bool sound = ledger->version == LEDGER_VERSION && ledger->member_count <= LEDGER_MOST_MEMBERS &&
                 (size_t)bytes == bytes_of(ledger) && ledger->id && is_plain(&ledger->host) &&
                 is_time(ledger->covered_ms) && is_time(ledger->written_ms);
    for (uint32_t i = 0; sound && i < ledger->member_count; i++)
        sound = is_plain(&ledger->members[i].host) && is_time(ledger->members[i].heard_ms);
    if (!sound)
        memset(ledger, 0, sizeof *ledger);
    return sound;
}

int ledger_write(struct ledger *ledger, struct shmbloom_replica *replica)
{
    ledger->version = LEDGER_VERSION;
    ledger->written_ms = monotonic_now_ms();
    return shmbloom_replica_write_note(replica, ledger, bytes_of(ledger));
}

struct ledger *ledger_fetch(const char *name)
{
    struct shmbloom *filter = NULL;
    struct shmbloom_replica *replica = NULL;
    struct ledger *ledger = malloc(sizeof *ledger);
    if (!ledger || shmbloom_open(&filter, name, SHMBLOOM_READ_ONLY) != 0 ||
        shmbloom_replica_open(&replica, filter) != 0 || !ledger_read(ledger, replica)) {
        free(ledger);
        ledger = NULL;
    }
    shmbloom_replica_close(replica);
    shmbloom_close(filter);
    return ledger;
}

bool ledger_is_silent(const struct ledger *ledger, const struct member *member)
{
    return ledger->written_ms - member->heard_ms >= ledger->deadline_span_ms;
}
