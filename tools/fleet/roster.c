/* The members, and asking for the eviction of those that will not come back. */
#include "common/clock.h"
#include "fleet/fleet.h"

#include <inttypes.h>
#include <string.h>

int roster_find(const struct fleet *fleet, uint64_t id)
{
    for (uint32_t i = 0; i < fleet->ledger.member_count; i++)
        if (fleet->ledger.members[i].id == id)
            return (int)i;
    return -1;
}

void roster_save(struct fleet *fleet)
{
    fleet->ledger.place = fleet->place;
    ledger_write(&fleet->ledger, fleet->replica);
}

int roster_admit(struct fleet *fleet, uint64_t id, const struct host *host)
{
    struct ledger *ledger = &fleet->ledger;
    int index = roster_find(fleet, id);
    if (index >= 0)
        return index;
    if (ledger->member_count == LEDGER_MOST_MEMBERS) {
        if (!fleet->roster_is_full)
            complain("%s: the fleet has over %d members, so this host answers \"unknown\".",
                     fleet->options->name, LEDGER_MOST_MEMBERS);
        fleet->roster_is_full = true;
        return -1;
    }
    index = (int)ledger->member_count++;
    ledger->members[index] = (struct member){id, monotonic_now_ms(), *host};
    ledger->acquaintance[index] = MEMBER_UNHEARD;
    fleet->peers[index] = (struct peer){0};
    printf("%s: %s (%016" PRIx64 ") is a member.\n", fleet->options->name, host->name, id);
    roster_save(fleet);
    return index;
}

void roster_drop(struct fleet *fleet, int index)
{
    struct ledger *ledger = &fleet->ledger;
    printf("%s: %s (%016" PRIx64 ") is no longer a member.\n", fleet->options->name,
           ledger->members[index].host.name, ledger->members[index].id);
    /* This host may have asked again after the eviction, and only so many requests are read. */
    store_stop_evicting(&fleet->writer, ledger->members[index].id);
    ledger->members[index] = ledger->members[--ledger->member_count];
    ledger->acquaintance[index] = ledger->acquaintance[ledger->member_count];
    fleet->peers[index] = fleet->peers[ledger->member_count];
    roster_save(fleet);
}

/* An eviction removes the member's record, and any entry of one that returns puts it back. */
bool roster_drop_evicted(struct fleet *fleet, const struct evicted *among)
{
    struct standing standing = fleet->subject.standing;
    for (uint32_t i = fleet->ledger.member_count; i-- > 0;) {
        uint64_t id = fleet->ledger.members[i].id;
        struct standing heard = fleet->peers[i].standing;
        bool forgotten;
        if ((among && !wire_lists(among, id)) || (heard.lineage && heard.era >= standing.era))
            continue;
        if (!store_has_forgotten(&fleet->writer, fleet->ledger.id, fleet->latest_nonce, standing,
                                 id, &forgotten))
            return false;
        if (forgotten)
            roster_drop(fleet, (int)i);
    }
    return true;
}

/* Containers on one machine may share its name, unless they are given names. */
static bool is_same_host(const struct fleet *fleet, const struct host *a, const struct host *b)
{
    return strcmp(a->name, b->name) == 0 &&
           (fleet->options->fleet.host || a->boot != b->boot || a->shm == b->shm);
}

void roster_note_alive(struct fleet *fleet, uint32_t index)
{
    struct ledger *ledger = &fleet->ledger;
    struct member *member = &ledger->members[index];
    if (ledger->acquaintance[index] == MEMBER_UNHEARD)
        for (uint32_t i = 0; i < ledger->member_count; i++)
            if (is_same_host(fleet, &member->host, &ledger->members[i].host))
                ledger->acquaintance[i] = MEMBER_SUCCEEDED;
    ledger->acquaintance[index] = MEMBER_HEARD;
    member->heard_ms = monotonic_now_ms();
}

/* For so long that its own deadline has passed. Time without a connection proves nothing. */
bool roster_is_silent(const struct fleet *fleet, uint32_t index)
{
    int64_t heard_ms = fleet->ledger.members[index].heard_ms;
    return monotonic_now_ms() - (heard_ms > fleet->connected_ms ? heard_ms : fleet->connected_ms) >=
           fleet_span_ms(fleet);
}

bool roster_is_evictable(const struct fleet *fleet, uint32_t index)
{
    return wire_lists(&fleet->receipt.evicting, fleet->ledger.members[index].id) &&
           roster_is_silent(fleet, index);
}

/* This host or another, before a reboot or before its segment was deleted. */
static bool is_former_self(const struct fleet *fleet, uint32_t index)
{
    const struct ledger *ledger = &fleet->ledger;
    return ledger->acquaintance[index] == MEMBER_SUCCEEDED ||
           (ledger->acquaintance[index] == MEMBER_UNHEARD &&
            is_same_host(fleet, &ledger->host, &ledger->members[index].host));
}

static void admit_recorded(void *context, uint64_t id, const struct record *record)
{
    struct fleet *fleet = context;
    if (id != fleet->ledger.id)
        roster_admit(fleet, id, &record->host);
}

static void call_the_roll(struct fleet *fleet)
{
    int64_t evict_after_ms = fleet->options->fleet.evict_after_ms;
    for (uint32_t i = fleet->ledger.member_count; i-- > 0;) {
        const struct member *member = &fleet->ledger.members[i];
        bool left;
        if (!roster_is_silent(fleet, i) || !store_has_left(&fleet->writer, member->id, &left))
            continue;
        int64_t since_ms =
            member->heard_ms > fleet->connected_ms ? member->heard_ms : fleet->connected_ms;
        if (left) {
            roster_drop(fleet, (int)i);
        } else if (is_former_self(fleet, i) ||
                   (evict_after_ms && monotonic_now_ms() - since_ms >= evict_after_ms)) {
            store_ask_to_evict(&fleet->writer, member->id);
        }
    }
}

void roster_step(struct fleet *fleet)
{
    if (fleet->roster_is_stale && fleet->first_index)
        fleet->roster_is_stale = !store_each_member(&fleet->writer, admit_recorded, fleet);
    if (monotonic_now_ms() < fleet->roll_call_ms)
        return;
    fleet->roll_call_ms = monotonic_now_ms() + fleet_span_ms(fleet) / 10;
    uint64_t to_evict = 0;
    shmbloom_replica_exchange(fleet->replica, &to_evict);
    if (roster_find(fleet, to_evict) >= 0 && !store_ask_to_evict(&fleet->writer, to_evict))
        shmbloom_replica_exchange(fleet->replica, &to_evict);
    call_the_roll(fleet);
    roster_save(fleet);
}
