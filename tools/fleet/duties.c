/* What a host does with snapshots, one thing at a time: it joins or founds the fleet, adopts
 * another's rebuild or, under the lease, rebuilds and publishes. */
#include "fleet/fleet.h"

#include "common/clock.h"
#include "ops/schedule.h"

#include <string.h>
#include <unistd.h>

/* Publish once that would trim more of the stream than both this and the size of the filter. */
#define LEAST_STREAM_BYTES_TO_TRIM ((uint64_t)16 << 20)

/* While no one can publish, it is trimmed all the same at this many times that size. */
#define STUCK_STREAM_FACTOR 4

static bool holds_lease(const struct fleet *fleet)
{
    return fleet->duty == DUTY_FOUNDING || fleet->duty >= DUTY_REBUILDING;
}

static bool take_lease(struct fleet *fleet)
{
    bool held;
    return store_hold_lease(&fleet->writer, fleet->ledger.id, fleet_span_ms(fleet),
                            fleet->receipt.announcement.blob.id, &held) &&
           held;
}

static void begin(struct fleet *fleet, enum duty duty, int (*work)(const void *context),
                  const void *context)
{
    fleet->duty = duty;
    fleet->duty_is_spoilt = false;
    fleet->duty_has_failed = work && !job_start(&fleet->working, work, context);
}

static void end(struct fleet *fleet)
{
    job_stop(&fleet->working);
    if (fleet->duty == DUTY_UPLOADING)
        store_discard_blob(&fleet->writer, fleet->uploads[1].id);
    if (holds_lease(fleet))
        store_release_lease(&fleet->writer, fleet->ledger.id);
    fleet->duty = DUTY_NONE;
}

static void stand_down(struct fleet *fleet, bool other_lineage, bool was_apart)
{
    shmbloom_replica_renew(fleet->replica, 0);
    complain("%s: %s, so this host joins again.", fleet->options->name,
             other_lineage ? "an older fleet has this name"
                           : "the fleet has moved on without this host");
    end(fleet);
    fleet->ledger.standing = (struct standing){0};
    fleet->ledger.evicted = (struct evicted){0};
    fleet->ledger.covered_ms = 0;
    /* What was confirmed in the other fleet is news to this one. */
    if (was_apart) {
        fleet->ledger.owes_patch = true;
        fleet->state.confirmed = 0;
        shmbloom_replica_confirm(fleet->replica, 0);
    }
    sender_owe(fleet, ENTRY_RESEND);
    fault_point("duties.standing_down");
    roster_save(fleet);
}

bool duties_meet(struct fleet *fleet, struct standing standing)
{
    struct standing own =
        fleet->duty == DUTY_JOINING ? fleet->subject.standing : fleet->ledger.standing;
    if (!standing.lineage || !own.lineage)
        return true;
    if (standing.lineage != own.lineage) {
        if (standing.lineage < own.lineage && fleet_is_whole(fleet))
            stand_down(fleet, true, true);
        return false;
    }
    /* One eviction ahead may be one that this host is about to hear of. */
    bool is_rival = wire_evictions(standing) == wire_evictions(own) && standing.era > own.era;
    if ((is_rival || wire_evictions(standing) > wire_evictions(own) + 1) && fleet_is_whole(fleet))
        stand_down(fleet, false, is_rival);
    return standing.era == own.era || wire_evictions(standing) < wire_evictions(own);
}

/* Take the standing of the subject, whose keys this host now has. Those that an era evicted may
 * have returned since it began, so they are dropped only then. */
static void adopt(struct fleet *fleet)
{
    struct ledger *ledger = &fleet->ledger;
    const struct announcement *subject = &fleet->subject;
    fault_point("duties.adopting");
    if (subject->standing.era != ledger->standing.era &&
        !roster_drop_evicted(fleet, &subject->evicted))
        return;
    ledger->standing = subject->standing;
    ledger->evicted = subject->evicted;
    ledger->base = subject->base;
    roster_save(fleet);
}

/* Without the members that are being evicted, every other has lately been heard in full. */
static const struct mark *recent_cover(const struct fleet *fleet)
{
    const struct mark *mark = marks_covered(fleet, true);
    return mark && monotonic_now_ms() - mark->written_ms < fleet_span_ms(fleet) ? mark : NULL;
}

static bool hears_whole_member(const struct fleet *fleet)
{
    for (uint32_t i = 0; i < fleet->ledger.member_count; i++)
        if (fleet->peers[i].standing.lineage && !roster_is_evictable(fleet, i))
            return true;
    return false;
}

static bool is_usable(const struct fleet *fleet, const struct announcement *announcement)
{
    return announcement->blob.id && announcement->fingerprint == fleet->state.fingerprint;
}

/* Decide whom the next snapshot evicts, before the rebuild that must cover them. True if anyone. */
static bool plan_announcement(struct fleet *fleet)
{
    struct announcement *subject = &fleet->subject;
    *subject = (struct announcement){WIRE_VERSION, fleet->state.fingerprint,
                                     .standing = fleet->ledger.standing};
    size_t evicting = 0;
    for (uint32_t i = 0; i < fleet->ledger.member_count && evicting < WIRE_MOST_EVICTED; i++)
        if (roster_is_evictable(fleet, i))
            subject->evicted.members[evicting++] = fleet->ledger.members[i].id;
    if (evicting)
        subject->standing.era =
            (wire_evictions(subject->standing) + 1) << WIRE_ERA_TIME_BITS | (uint64_t)wall_now_ms();
    else
        subject->evicted = fleet->ledger.evicted;
    return evicting;
}

static void join_or_found(struct fleet *fleet)
{
    const struct options *options = fleet->options;
    const struct announcement *announced = &fleet->receipt.announcement;
    if (is_usable(fleet, announced) && announced->blob.id != fleet->useless_snapshot) {
        fleet->subject = *announced;
        /* Said again, an earlier try's gap would spoil this one, and so on for ever. */
        fleet->ledger.unsettled_flags &= (uint8_t)~ENTRY_BROKE;
        receiver_move_to(fleet, announced->place);
        begin(fleet, DUTY_JOINING, transfer_join,
              &(struct transfer){options, &fleet->subject.blob});
        return;
    }
    /* After Redis has lost everything, a fleet that exists needs a moment to show itself. */
    if (monotonic_now_ms() - fleet->connected_ms < fleet_span_ms(fleet) / 2 ||
        hears_whole_member(fleet) || !recent_cover(fleet) || !take_lease(fleet))
        return;
    plan_announcement(fleet);
    bool has_file = options->serve.snapshot && access(options->serve.snapshot, F_OK) == 0 &&
                    !fleet->useless_snapshot;
    begin(fleet, DUTY_FOUNDING,
          schedule_has_source(options) ? schedule_rebuild
          : has_file                   ? transfer_restore_file
                                       : NULL,
          options);
}

/* True if the announcement is ahead of this host, which then has no business publishing. */
static bool follow(struct fleet *fleet)
{
    const struct announcement *announced = &fleet->receipt.announcement;
    const struct ledger *ledger = &fleet->ledger;
    if (!is_usable(fleet, announced) || announced->standing.lineage > ledger->standing.lineage)
        return false;
    bool new_era = announced->standing.era > ledger->standing.era;
    duties_meet(fleet, announced->standing);
    /* Only a mark from before the snapshot proves that no earlier eviction took this host. */
    const struct mark *included = marks_at_or_before(fleet, announced->place.index);
    if (fleet_is_whole(fleet) && new_era &&
        (!included || wire_lists(&announced->evicted, ledger->id)))
        stand_down(fleet, false, false);
    if (!fleet_is_whole(fleet))
        return true;
    /* Whichever clock is ahead, an eviction needs the very rebuild that covered it. */
    bool other_base = new_era ? announced->base != ledger->base : announced->base > ledger->base;
    bool new_base = other_base && announced->blob.id != fleet->useless_snapshot;
    if (announced->standing.era < ledger->standing.era || (!new_era && !new_base))
        return false;

    fleet->subject = *announced;
    if (new_base)
        begin(fleet, DUTY_ADOPTING, transfer_restore,
              &(struct transfer){fleet->options, &fleet->subject.blob,
                                 included ? included->written_ms : 0, true});
    else if (!other_base)
        adopt(fleet);
    return true;
}

static uint64_t untrimmed_bytes(const struct fleet *fleet, uint64_t appended_bytes)
{
    uint64_t trimmed_bytes = fleet->receipt.trimmed_bytes;
    return appended_bytes > trimmed_bytes ? appended_bytes - trimmed_bytes : 0;
}

static bool is_worth_trimming(uint64_t bytes, const struct shmbloom_info *info)
{
    return bytes > LEAST_STREAM_BYTES_TO_TRIM && bytes > info->filter_bytes;
}

/* A silent member, or a source that fails, can stop all publishing for good. Members that have not
 * read what goes will find a gap. */
static void trim_if_stuck(struct fleet *fleet)
{
    struct shmbloom_info info;
    bool is_stuck = fleet_is_whole(fleet)
                        ? monotonic_now_ms() - fleet->ledger.covered_ms > fleet_span_ms(fleet)
                        : !hears_whole_member(fleet);
    uint64_t bytes = untrimmed_bytes(fleet, fleet->receipt.appended_bytes) / STUCK_STREAM_FACTOR;
    if (!is_stuck || bytes < LEAST_STREAM_BYTES_TO_TRIM ||
        shmbloom_info(fleet->filter, &info) != 0 || !is_worth_trimming(bytes, &info))
        return;
    uint64_t index = fleet->place.index;
    for (uint32_t i = 0; i < fleet->ledger.member_count; i++)
        if (fleet->peers[i].acked_index < index && !fleet->peers[i].is_foreign &&
            !roster_is_silent(fleet, i))
            index = fleet->peers[i].acked_index;
    store_trim(&fleet->writer, index);
}

static bool should_publish(const struct fleet *fleet, const struct mark *cover,
                           const struct shmbloom_info *info)
{
    const struct announcement *announced = &fleet->receipt.announcement;
    const struct ledger *ledger = &fleet->ledger;
    /* A host that joins a window gives the stream's keys the time of its joining. */
    uint64_t slice_ms = info->window_ms ? info->window_ms / info->slices : UINT64_MAX;
    bool is_old = (uint64_t)(monotonic_now_ms() - fleet->announced_ms) > slice_ms &&
                  monotonic_now_ms() - fleet->announced_ms > 2 * fleet_span_ms(fleet);
    return !is_usable(fleet, announced) || is_old ||
           announced->standing.lineage != ledger->standing.lineage ||
           announced->standing.era < ledger->standing.era || announced->base < ledger->base ||
           (announced->blob.id == fleet->snapshot_complained_of &&
            announced->base == ledger->base) ||
           is_worth_trimming(untrimmed_bytes(fleet, cover->appended_bytes), info);
}

static void lead(struct fleet *fleet)
{
    struct shmbloom_info info;
    const struct mark *cover = recent_cover(fleet);
    if (!cover || fleet->state.mode == SHMBLOOM_LEFT || shmbloom_info(fleet->filter, &info) != 0)
        return;
    bool evicting = plan_announcement(fleet);
    /* Publishing comes first, or a source that keeps failing would keep joiners out. */
    bool publishes = should_publish(fleet, cover, &info);
    bool rebuilds = schedule_has_source(fleet->options) &&
                    (evicting || (!publishes && schedule_rebuild_is_due(fleet->options, &info)));
    if ((rebuilds || evicting || publishes) && take_lease(fleet))
        begin(fleet, rebuilds ? DUTY_REBUILDING : DUTY_COVERING, rebuilds ? schedule_rebuild : NULL,
              fleet->options);
}

static void go_on_joining(struct fleet *fleet)
{
    if (fleet->duty_is_spoilt)
        fleet->useless_snapshot = fleet->subject.blob.id;
    struct standing announced = fleet->receipt.announcement.standing;
    if (fleet->duty_is_spoilt ||
        memcmp(&announced, &fleet->subject.standing, sizeof announced) != 0) {
        end(fleet);
    } else if (marks_at_or_before(fleet, UINT64_MAX) && roster_drop_evicted(fleet, NULL) &&
               recent_cover(fleet)) {
        /* The stream is unbroken from the snapshot to a mark, so Redis has lost no member since. */
        adopt(fleet);
        end(fleet);
        if (fleet_is_whole(fleet))
            printf("%s: this host has joined the fleet.\n", fleet->options->name);
    }
}

static void note_rebuild(struct fleet *fleet)
{
    fault_point("duties.rebuilt");
    uint64_t now_ms = (uint64_t)wall_now_ms();
    uint64_t latest = fleet->receipt.announcement.base > fleet->ledger.base
                          ? fleet->receipt.announcement.base
                          : fleet->ledger.base;
    fleet->ledger.base = now_ms > latest ? now_ms : latest + 1;
    roster_save(fleet);
}

/* The mark must account for exactly those members that the snapshot will not evict. */
static bool evicts_those_it_ignores(const struct fleet *fleet)
{
    bool evicts = fleet->subject.standing.era > fleet->ledger.standing.era;
    for (uint32_t i = 0; i < fleet->ledger.member_count; i++)
        if (roster_is_evictable(fleet, i) !=
            (evicts && wire_lists(&fleet->subject.evicted, fleet->ledger.members[i].id)))
            return false;
    return true;
}

static void start_upload(struct fleet *fleet)
{
    const struct mark *cover = recent_cover(fleet);
    if (!cover || !evicts_those_it_ignores(fleet)) {
        end(fleet);
        return;
    }
    fleet->subject.place = cover->place;
    fleet->subject_bytes = cover->appended_bytes;
    fleet->subject.base = fleet->ledger.base;
    fleet->uploads[1].id = wire_random();
    begin(fleet, DUTY_UPLOADING, transfer_upload,
          &(struct transfer){fleet->options, &fleet->uploads[1]});
}

/* The lease is kept until the snapshot is out, or another host would found a fleet meanwhile. */
static void finish_founding(struct fleet *fleet)
{
    if (hears_whole_member(fleet)) {
        end(fleet);
    } else if (recent_cover(fleet)) {
        fleet->ledger.standing =
            (struct standing){(uint64_t)wall_now_ms() << 16 | (wire_random() >> 48), 0};
        fleet->subject.standing.lineage = fleet->ledger.standing.lineage;
        fleet->owes_ack = true;
        note_rebuild(fleet);
        printf("%s: this host has founded the fleet.\n", fleet->options->name);
        start_upload(fleet);
    }
}

static void publish(struct fleet *fleet)
{
    struct announcement *subject = &fleet->subject;
    bool published = false;
    subject->blob = fleet->uploads[1];
    fault_point("duties.uploaded");
    if (!fleet->duty_is_spoilt && evicts_those_it_ignores(fleet))
        store_publish(&fleet->writer, fleet->ledger.id, fleet->latest_nonce, subject,
                      fleet->subject_bytes, subject->standing.era > fleet->ledger.standing.era,
                      &published);
    if (published) {
        fault_point("duties.published");
        fleet->receipt.announcement = *subject;
        fleet->receipt.trimmed_bytes = fleet->subject_bytes;
        fleet->announced_ms = monotonic_now_ms();
        adopt(fleet);
        printf("%s: published a snapshot.\n", fleet->options->name);
    }
    end(fleet);
}

static void start_a_duty(struct fleet *fleet)
{
    if (!job_may_start(&fleet->working) || !fleet->latest_nonce)
        return;
    if (!fleet_is_whole(fleet))
        join_or_found(fleet);
    else if (!follow(fleet))
        lead(fleet);
}

/* The duty's job, if it had one, has succeeded. */
static void go_on(struct fleet *fleet)
{
    switch (fleet->duty) {
    case DUTY_NONE:
        start_a_duty(fleet);
        break;
    case DUTY_JOINING:
        go_on_joining(fleet);
        break;
    case DUTY_FOUNDING:
        finish_founding(fleet);
        break;
    case DUTY_ADOPTING:
        adopt(fleet);
        end(fleet);
        printf("%s: restored the fleet's rebuild.\n", fleet->options->name);
        break;
    case DUTY_REBUILDING:
        note_rebuild(fleet);
        start_upload(fleet);
        break;
    case DUTY_COVERING:
        start_upload(fleet);
        break;
    case DUTY_UPLOADING:
        publish(fleet);
        break;
    }
}

void duties_step(struct fleet *fleet)
{
    enum job_result result = job_poll(&fleet->working);
    if (result == JOB_FAILED || fleet->duty_has_failed) {
        if (result == JOB_FAILED && fleet->working.status == TRANSFER_GONE)
            fleet->useless_snapshot = fleet->subject.blob.id;
        fleet->duty_has_failed = false;
        job_back_off(&fleet->working, fleet->options->name);
        end(fleet);
    }
    if (result == JOB_NO_NEWS && monotonic_now_ms() < fleet->look_ms)
        return;
    fleet->look_ms = monotonic_now_ms() + fleet_span_ms(fleet) / 10;
    trim_if_stuck(fleet);
    if (holds_lease(fleet) && !take_lease(fleet))
        end(fleet);
    else if (!fleet->working.pid)
        go_on(fleet);
}
