/* Sending this host's adds, and with them its heartbeats and acknowledgements. */
#include "common/clock.h"
#include "fleet/fleet.h"

#define BEATS_PER_SPAN 10

/* So that a host that is adding fast still gets to read. */
#define MOST_ENTRIES_PER_STEP 64

static bool owes_patch(const struct fleet *fleet)
{
    return fleet->patch_position != 0;
}

void sender_owe(struct fleet *fleet, uint32_t flags)
{
    fleet->ledger.unsettled_flags |= (uint8_t)flags;
    fleet->owed_flags = fleet->ledger.unsettled_flags;
    marks_forget(fleet);
    sender_rewind(fleet);
}

void sender_rewind(struct fleet *fleet)
{
    fleet->round++;
    fleet->awaited_sent = 0;
    fleet->owes_ack = true;
    fleet->position = owes_patch(fleet) ? fleet->patch_position - 1 : fleet->state.confirmed;
    fleet->must_patch |= fleet->ledger.owes_patch && !owes_patch(fleet);
}

/* Adds go on being sent from the head while the patch is uploaded. */
static void begin_patch(struct fleet *fleet)
{
    if (!owes_patch(fleet))
        complain("%s: the journal lacks adds that other hosts may need, so the whole filter is "
                 "being sent.\n"
                 "If this happens often, use a larger journal.",
                 fleet->options->name);
    /* One that is running may have passed the place of the adds that were just lost. */
    job_stop(&fleet->patching);
    if (owes_patch(fleet))
        store_discard_blob(&fleet->writer, fleet->uploads[0].id);
    shmbloom_replica_skip(fleet->replica, &fleet->position);
    fleet->patch_position = fleet->position + 1;
    fleet->patch_is_ready = fleet->must_patch = false;
    fleet->uploads[0].id = 0;
    fault_point("sender.skipped");
    fleet->round++;
}

static void tend_patch(struct fleet *fleet)
{
    enum job_result result = job_poll(&fleet->patching);
    fleet->patch_is_ready |= result == JOB_SUCCEEDED;
    if (result == JOB_FAILED)
        job_back_off(&fleet->patching, fleet->options->name);
    if (owes_patch(fleet) && !fleet->patch_is_ready && job_may_start(&fleet->patching)) {
        fleet->uploads[0].id = wire_random();
        job_start(&fleet->patching, transfer_upload,
                  &(struct transfer){fleet->options, &fleet->uploads[0]});
    }
}

/* Redis has lost this host's previous entry, or has forgotten the host. */
static void note_refusal(struct fleet *fleet)
{
    fleet->latest_nonce = 0;
    if (fleet->first_index)
        fleet->first_index = UINT64_MAX; /* a rollback may have brought old entries back */
    fleet->duty_is_spoilt = true;
    sender_owe(fleet, 0);
}

static void note_receipt(struct fleet *fleet, const struct entry_head *head,
                         const struct receipt *receipt)
{
    if (receipt->announcement.blob.id != fleet->receipt.announcement.blob.id)
        fleet->announced_ms = monotonic_now_ms();
    fleet->receipt = *receipt;
    fleet->latest_nonce = head->nonce;
    fleet->owed_flags = 0;
    if (head->patch.id)
        fleet->patch_position = fleet->patch_is_ready = 0;
    /* A host with no place yet starts from its own entry; so does one whose place has gone. */
    bool starting = !fleet->first_index && !fleet->place.index;
    if (!fleet->first_index || receipt->index < fleet->first_index)
        fleet->first_index = receipt->index;
    if (starting || receipt->index <= fleet->place.index) {
        receiver_move_to(fleet, (struct place){receipt->index, head->nonce});
        if (!starting)
            receiver_note_gap(fleet);
    }
}

static bool append(struct fleet *fleet, struct entry *entry, size_t hash_count, uint32_t flags,
                   bool is_mark)
{
    entry->head = (struct entry_head){
        .version = WIRE_VERSION,
        .flags = flags | fleet->owed_flags,
        .sender = fleet->ledger.id,
        .nonce = wire_random(),
        .fingerprint = fleet->state.fingerprint,
        .standing = fleet->ledger.standing,
        .seen = fleet->place,
        .patch = fleet->patch_is_ready ? fleet->uploads[0] : (struct blob){0},
        .useless_snapshot = fleet->useless_snapshot,
        .host = fleet->ledger.host,
    };
    struct mark mark = {.written_ms = monotonic_now_ms(), .round = fleet->round};
    struct receipt receipt;
    if (hash_count)
        fault_point("sender.read");
    if (!store_append(&fleet->writer, entry, hash_count, fleet->latest_nonce, fleet->state.seed,
                      &receipt) ||
        !receipt.index) {
        note_refusal(fleet);
        return false;
    }
    if (hash_count)
        fault_point("sender.appended");
    note_receipt(fleet, &entry->head, &receipt);
    mark.place = (struct place){receipt.index, entry->head.nonce};
    mark.appended_bytes = receipt.appended_bytes;
    mark.through = owes_patch(fleet) ? 0 : fleet->position;
    /* An echo proves nothing about a gap unless it follows the request to resend. */
    if (is_mark && !fleet->owed_flags && receipt.index > fleet->place.index)
        marks_add(fleet, mark);
    return true;
}

static void leave(struct fleet *fleet, struct entry *entry)
{
    fleet->ledger.is_leaving = true;
    roster_save(fleet);
    fault_point("sender.leaving");
    if (!append(fleet, entry, 0, ENTRY_LEAVES, false))
        return;
    fault_point("sender.left");
    fleet->ledger.has_left = true;
    roster_save(fleet);
    printf("%s: this host has left the fleet.\n", fleet->options->name);
}

/* The head is loaded after the place that the entries will say they have seen. */
void sender_step(struct fleet *fleet)
{
    struct entry entry;
    const struct shmbloom_replica_state *state = &fleet->state;
    if (!fleet->writer.context || shmbloom_replica_get(fleet->replica, &fleet->state) != 0)
        return;
    bool leaving = state->mode == SHMBLOOM_LEFT;
    if (fleet->ledger.is_leaving ||
        (leaving && fleet_is_whole(fleet) && state->confirmed >= state->head)) {
        leave(fleet, &entry);
        return;
    }
    if (fleet->must_patch)
        begin_patch(fleet);
    tend_patch(fleet);

    uint64_t awaited = leaving ? state->head : state->awaited;
    bool wants_ack = awaited > fleet->awaited_sent && awaited > state->confirmed;
    bool beats = monotonic_now_ms() >= fleet->beat_ms;
    bool speaks =
        wants_ack || beats || fleet->owes_ack || fleet->owed_flags || fleet->patch_is_ready;
    for (int sent = 0; sent < MOST_ENTRIES_PER_STEP; sent++) {
        int count = shmbloom_replica_read(fleet->replica, &fleet->position, state->head,
                                          entry.hashes, WIRE_MOST_HASHES);
        if (count < 0) {
            begin_patch(fleet);
            count = 0;
        }
        if (fleet->position < state->head) {
            if (!append(fleet, &entry, (size_t)count, 0, false))
                return;
            continue;
        }
        bool complete = !owes_patch(fleet) || fleet->patch_is_ready;
        uint32_t flags = (complete ? ENTRY_COMPLETE : 0U) | (wants_ack ? ENTRY_WANTS_ACK : 0U);
        if (!(count || speaks) || !append(fleet, &entry, (size_t)count, flags, wants_ack || beats))
            return;
        fleet->owes_ack = false;
        if (wants_ack && complete)
            fleet->awaited_sent = awaited;
        if (beats)
            fleet->beat_ms = monotonic_now_ms() + fleet_span_ms(fleet) / BEATS_PER_SPAN;
        return;
    }
}
