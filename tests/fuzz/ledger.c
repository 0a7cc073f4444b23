/* The replicator's ledger, which any worker with write access can forge and root's tool reads. */
#include "fleet/ledger.h"
#include "filters.h"
#include "fleet/status.h"

static void require_usable(const struct ledger *ledger)
{
    require(ledger->id && ledger->member_count <= LEDGER_MOST_MEMBERS);
    for (uint32_t i = 0; i <= ledger->member_count; i++) {
        const struct host *host = i ? &ledger->members[i - 1].host : &ledger->host;
        require(memchr(host->name, '\0', sizeof host->name));
        fuzz_require_plain(host->name, strlen(host->name));
    }
    struct fleet_summary summary = status_summary(ledger);
    json_t *json = status_json(ledger);
    require(summary.silent < summary.members && summary.lag_ms >= -1);
    require(json_array_size(json_object_get(json, "members")) == summary.members);
    json_decref(json);
}

void target_run(const uint8_t *data, size_t size)
{
    static const struct ledger nothing;
    static struct ledger ledger;
    static struct shmbloom_replica *replica;
    if (!replica)
        require(shmbloom_replica_open(&replica, filters_make_model(0)) == 0);
    if (shmbloom_replica_write_note(replica, data, size) != 0) {
        require(size > SHMBLOOM_REPLICA_NOTE_BYTES);
    } else if (ledger_read(&ledger, replica)) {
        require(memcmp(&ledger, data, size) == 0);
        require_usable(&ledger);
    } else {
        require(memcmp(&ledger, &nothing, sizeof ledger) == 0);
    }
}

void target_make_seeds(void)
{
    static struct ledger ledger = {.id = 1, .host = {"web-1"}, .deadline_span_ms = 5000};
    static const uint32_t counts[] = {0, 2, LEDGER_MOST_MEMBERS};
    static char note[SHMBLOOM_REPLICA_NOTE_BYTES];
    struct shmbloom *filter = filters_make_model(0);
    struct shmbloom_replica *replica;
    require(shmbloom_replica_open(&replica, filter) == 0);
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        while (ledger.member_count < counts[i])
            ledger.members[ledger.member_count++] = (struct member){2, 1000, {"web-2"}};
        require(ledger_write(&ledger, replica) == 0 && ledger_read(&ledger, replica));
        fuzz_seed(note, (size_t)shmbloom_replica_read_note(replica, note, sizeof note));
    }
    shmbloom_replica_close(replica);
    shmbloom_close(filter);
}
