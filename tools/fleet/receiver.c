/* Reading the stream: applying other hosts' adds, and noting what their entries prove. */
#include "common/clock.h"
#include "fleet/fleet.h"

#include <string.h>

#define BLOCK_MS 250
#define REPLY_TIMEOUT_MS 3000

void receiver_move_to(struct fleet *fleet, struct place place)
{
    fleet->place = place;
    fleet->moves++;
    memset(fleet->recent, 0, sizeof fleet->recent);
    sender_owe(fleet, 0);
}

void receiver_note_gap(struct fleet *fleet)
{
    if (!(fleet->owed_flags & ENTRY_BROKE))
        complain("%s: the stream has a gap; the members will send again what is not confirmed.",
                 fleet->options->name);
    fleet->duty_is_spoilt = true;
    memset(fleet->recent, 0, sizeof fleet->recent);
    sender_owe(fleet, ENTRY_RESEND | ENTRY_BROKE);
    fault_point("receiver.gap");
}

static bool has_read(const struct fleet *fleet, struct place place)
{
    const struct place *recent = &fleet->recent[place.index % FLEET_RECENT_PLACES];
    return place.nonce && recent->index == place.index && recent->nonce == place.nonce;
}

static void hear(struct fleet *fleet, const struct entry_head *head, uint64_t index)
{
    int member = head->flags & ENTRY_LEAVES ? roster_find(fleet, head->sender)
                                            : roster_admit(fleet, head->sender, &head->host);
    if (member < 0)
        return;
    if (head->flags & ENTRY_LEAVES) {
        roster_drop(fleet, member);
        return;
    }
    struct peer *peer = &fleet->peers[member];
    if (index > fleet->first_index)
        roster_note_alive(fleet, (uint32_t)member);
    bool is_foreign = head->fingerprint != fleet->state.fingerprint;
    if (is_foreign && !peer->is_foreign)
        complain("%s: %s has another seed, case folding or window, so both answer \"unknown\".\n"
                 "Make the sections agree, and drop the filter on the host that was wrong.",
                 fleet->options->name, head->host.name);
    peer->is_foreign = is_foreign;
    peer->standing = head->standing;
    if (head->useless_snapshot)
        fleet->snapshot_complained_of = head->useless_snapshot;
    if (head->flags & ENTRY_RESEND)
        sender_rewind(fleet);
    fleet->owes_ack |= !!(head->flags & ENTRY_WANTS_ACK);
    if (is_foreign || !duties_meet(fleet, head->standing) || !has_read(fleet, head->seen))
        return;
    peer->acked_index = head->seen.index;
    if (head->flags & ENTRY_COMPLETE)
        peer->echoed_index = head->seen.index;
}

/* Reading stops at a patch until it is merged, so nothing after it is acknowledged before then. */
static bool has_merged(struct fleet *fleet, struct blob patch)
{
    if (fleet->merged_patch == patch.id)
        return true;
    if (job_may_start(&fleet->merging) &&
        job_start(&fleet->merging, transfer_merge, &(struct transfer){fleet->options, &patch}))
        fleet->merging_patch = patch.id;
    return false;
}

static void tend_merge(struct fleet *fleet)
{
    enum job_result result = job_poll(&fleet->merging);
    bool gone = result == JOB_FAILED && fleet->merging.status == TRANSFER_GONE;
    if (result == JOB_SUCCEEDED || gone)
        fleet->merged_patch = fleet->merging_patch;
    if (gone)
        receiver_note_gap(fleet);
    /* After a gap too, since the patch that is sent again may be no better. */
    if (result == JOB_FAILED)
        job_back_off(&fleet->merging, fleet->options->name);
}

/* False to stop reading for now. */
static bool take(struct fleet *fleet, const struct stored_entry *stored)
{
    struct entry entry;
    const struct entry_head *head = &entry.head;
    if (stored->index <= fleet->place.index)
        return link_fail(&fleet->reader, "the stream holds entries that are not shmbloom's");
    int count = stored->bytes ? wire_entry(&entry, stored->bytes, stored->len) : -1;
    if (count < 0) {
        receiver_move_to(fleet, (struct place){stored->index});
        receiver_note_gap(fleet);
        return false;
    }
    if (stored->previous_nonce != fleet->place.nonce) {
        fleet->place = (struct place){stored->index - 1, stored->previous_nonce};
        receiver_note_gap(fleet);
    }
    bool is_own = head->sender == fleet->ledger.id;
    if (!is_own && head->fingerprint == fleet->state.fingerprint) {
        if (head->patch.id && !has_merged(fleet, head->patch))
            return false;
        if (shmbloom_replica_apply(fleet->replica, entry.hashes, (size_t)count) != 0)
            return false;
    }
    if (!is_own && count > 0)
        fault_point("receiver.applied");
    fleet->place = (struct place){stored->index, head->nonce};
    fleet->recent[stored->index % FLEET_RECENT_PLACES] = fleet->place;
    if ((head->flags & ENTRY_BROKE) && fleet->duty == DUTY_JOINING)
        fleet->duty_is_spoilt = true;
    marks_read_back(fleet, fleet->place);
    if (!is_own)
        hear(fleet, head, stored->index);
    /* Their hashes pass through the journal too, and must not push out this host's unread ones. */
    if (!is_own && count > 0)
        sender_step(fleet);
    return true;
}

void receiver_step(struct fleet *fleet, int timeout_ms)
{
    tend_merge(fleet);
    bool at_patch = fleet->merging.pid || monotonic_now_ms() < fleet->merging.retry_ms;
    if (!fleet->asked && !at_patch && fleet->first_index) {
        fleet->asked = store_ask_for_entries(&fleet->reader, fleet->place.index, BLOCK_MS);
        fleet->asked_ms = monotonic_now_ms();
        fleet->asked_moves = fleet->moves;
    }
    redisReply *reply = link_poll(&fleet->reader, timeout_ms);
    if (!reply) {
        if (fleet->asked && fleet->reader.context &&
            monotonic_now_ms() - fleet->asked_ms > REPLY_TIMEOUT_MS)
            link_fail(&fleet->reader, "no reply");
        return;
    }
    fleet->asked = false;
    struct stored_entry stored;
    for (size_t i = 0; fleet->moves == fleet->asked_moves && !fleet->ledger.has_left &&
                       store_entry_of(reply, i, &stored) && take(fleet, &stored);
         i++)
        continue;
    freeReplyObject(reply);
    marks_settle(fleet);
}
