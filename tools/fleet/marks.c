/* This host's marks, and the deadline and confirmations that the members' answers to them prove. */
#include "fleet/fleet.h"

static const struct mark *mark_at(const struct fleet *fleet, uint64_t number)
{
    return &fleet->marks[number % FLEET_MARKS];
}

void marks_add(struct fleet *fleet, struct mark mark)
{
    if (fleet->unread_marks == FLEET_UNREAD_MARKS)
        return;
    fleet->marks[fleet->end_mark++ % FLEET_MARKS] = mark;
    fleet->unread_marks++;
    if (fleet->end_mark - fleet->first_mark > FLEET_MARKS)
        fleet->first_mark++;
}

/* A mark counts only once it has been read back, and so is known to be in the stream as read. */
void marks_read_back(struct fleet *fleet, struct place place)
{
    for (; fleet->unread_marks; fleet->unread_marks--) {
        struct place next = mark_at(fleet, fleet->end_mark - fleet->unread_marks)->place;
        if (next.index > place.index)
            return;
        if (next.index < place.index || next.nonce != place.nonce) {
            marks_forget(fleet);
            return;
        }
    }
}

void marks_forget(struct fleet *fleet)
{
    fleet->first_mark = fleet->end_mark;
    fleet->unread_marks = 0;
    for (uint32_t i = 0; i < fleet->ledger.member_count; i++)
        fleet->peers[i].acked_index = fleet->peers[i].echoed_index = 0;
    fleet->roster_is_stale = true;
}

const struct mark *marks_at_or_before(const struct fleet *fleet, uint64_t index)
{
    uint64_t low = fleet->first_mark;
    uint64_t high = fleet->end_mark - fleet->unread_marks;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (mark_at(fleet, middle)->place.index <= index)
            low = middle + 1;
        else
            high = middle;
    }
    return low > fleet->first_mark ? mark_at(fleet, low - 1) : NULL;
}

static bool knows_every_member(const struct fleet *fleet)
{
    return !fleet->roster_is_stale && !fleet->roster_is_full;
}

const struct mark *marks_covered(const struct fleet *fleet, bool ignoring_evictable)
{
    uint64_t index = UINT64_MAX;
    for (uint32_t i = 0; i < fleet->ledger.member_count; i++)
        if (fleet->peers[i].echoed_index < index &&
            !(ignoring_evictable && roster_is_evictable(fleet, i)))
            index = fleet->peers[i].echoed_index;
    return knows_every_member(fleet) ? marks_at_or_before(fleet, index) : NULL;
}

void marks_settle(struct fleet *fleet)
{
    const struct mark *covered = marks_covered(fleet, false);
    if (covered)
        fleet->ledger.unsettled_flags = 0;
    if (!fleet_is_whole(fleet) || !knows_every_member(fleet))
        return;
    if (covered && covered->written_ms > fleet->ledger.covered_ms) {
        bool is_first = !fleet->ledger.covered_ms;
        fleet->ledger.covered_ms = covered->written_ms;
        if (is_first)
            roster_save(fleet); /* so that a host that answers also shows its lag */
        fault_point("marks.renewing");
        shmbloom_replica_renew(fleet->replica, covered->written_ms + fleet_span_ms(fleet));
    }

    uint64_t index = UINT64_MAX;
    for (uint32_t i = 0; i < fleet->ledger.member_count; i++)
        if (fleet->peers[i].acked_index < index)
            index = fleet->peers[i].acked_index;
    const struct mark *acked = marks_at_or_before(fleet, index);
    if (acked && acked->round == fleet->round && acked->through > fleet->state.confirmed) {
        fleet->state.confirmed = acked->through;
        fleet->ledger.owes_patch = false;
        fault_point("marks.confirming");
        shmbloom_replica_confirm(fleet->replica, acked->through);
    }
}
