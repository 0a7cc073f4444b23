#include "fleet/replicator.h"

#include "common/clock.h"
#include "common/stop.h"
#include "fleet/fleet.h"
#include "ops/explain.h"
#include "ops/schedule.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define STEP_MS 1
#define RECONNECT_MS 100

/* A replicated journal also carries every other host's adds, and outages. */
#define DEFAULT_JOURNAL_SLOTS (UINT64_C(1) << 20)

static void report_once(struct fleet *fleet, const struct link *link)
{
    if (strcmp(fleet->reported, link->problem) != 0)
        complain("%s: Redis: %s. Adds go on, and checks answer \"unknown\" until it is back.",
                 fleet->options->name, link->problem);
    memcpy(fleet->reported, link->problem, sizeof fleet->reported);
}

/* Hosts that have the filter put its seed back after a flush, so give them a moment. */
static bool agree_on_seed(struct fleet *fleet, uint64_t *seed)
{
    struct link *link = &fleet->writer;
    bool found = false;
    for (int64_t since_ms = 0; !found && !stop_signal; usleep(found ? 0 : RECONNECT_MS * 1000)) {
        if (!link->context && link_open(link))
            since_ms = monotonic_now_ms();
        *seed = wire_random();
        if (!store_seed(link, monotonic_now_ms() - since_ms >= fleet_span_ms(fleet) / 2, seed,
                        &found))
            report_once(fleet, link);
    }
    return found;
}

static int make_filter(struct fleet *fleet, bool disabled)
{
    struct shmbloom_options wanted = fleet->options->rebuild.filter;
    if (!wanted.has_seed && !agree_on_seed(fleet, &wanted.seed))
        return SHMBLOOM_E_CANCELLED;
    wanted.has_seed = true;
    wanted.disabled = disabled;
    wanted.replica_flags = SHMBLOOM_CREATE_REPLICATED;
    wanted.unloaded = schedule_has_source(fleet->options);
    if (!wanted.journal_slots)
        wanted.journal_slots = DEFAULT_JOURNAL_SLOTS;
    int error = shmbloom_create(fleet->options->name, &wanted);
    if (!error)
        printf("%s: created; it answers \"unknown\" until it has joined the fleet.\n",
               fleet->options->name);
    return error == -EEXIST ? 0 : error;
}

static struct host describe_host(const struct options *options)
{
    struct record record = {0};
    char text[256] = "";
    if (!options->fleet.host)
        gethostname(text, sizeof text - 1);
    const char *name = options->fleet.host ? options->fleet.host : text;
    memcpy(record.host.name, name, strnlen(name, sizeof record.host.name - 1));

    FILE *boot = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (boot && fgets(text, sizeof text, boot))
        record.host.boot = (uint32_t)strtoul(text, NULL, 16);
    if (boot)
        fclose(boot);
    struct stat shm;
    record.host.shm = stat("/dev/shm", &shm) == 0 ? (uint32_t)shm.st_dev : 0;
    struct record plain;
    wire_record(&plain, &record, sizeof record);
    return plain.host;
}

/* Two replicators would each send half of the journal. The descriptor stays open until the exit. */
static bool is_only_replicator(const char *name)
{
    char path[sizeof SHMBLOOM_PATH_PREFIX + SHMBLOOM_MAX_NAME];
    snprintf(path, sizeof path, SHMBLOOM_PATH_PREFIX "%s", name);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    return (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) == 0) ||
           complain("%s: another process is replicating it.", name);
}

/* Carry on from the segment's ledger, or begin as a new member. */
static int take_up_ledger(struct fleet *fleet)
{
    struct ledger *ledger = &fleet->ledger;
    struct shmbloom_info info;
    int error = shmbloom_info(fleet->filter, &info);
    if (!error)
        error = shmbloom_replica_get(fleet->replica, &fleet->state);
    if (error)
        return error;
    if (!ledger_read(ledger, fleet->replica) || ledger->is_leaving ||
        fleet->state.mode == SHMBLOOM_LOCAL) {
        bool had_left = ledger->is_leaving && fleet->state.mode == SHMBLOOM_LEFT;
        memset(ledger, 0, sizeof *ledger);
        ledger->id = wire_random();
        ledger->owes_patch = !had_left && info.rebuilds && !schedule_has_source(fleet->options);
        shmbloom_replica_renew(fleet->replica, 0);
        if (!had_left)
            shmbloom_replica_confirm(fleet->replica, fleet->state.confirmed = 0);
    }
    ledger->host = describe_host(fleet->options);
    ledger->deadline_span_ms = fleet_span_ms(fleet);
    ledger->covered_ms = 0;
    receiver_move_to(fleet, ledger->place);
    sender_owe(fleet, ledger->place.nonce ? 0 : ENTRY_RESEND);
    error = ledger_write(ledger, fleet->replica);
    fault_point("replicator.starting");
    return error ? error : shmbloom_replica_set_mode(fleet->replica, SHMBLOOM_REPLICATED);
}

static bool start(struct fleet *fleet, bool makes_disabled)
{
    const char *name = fleet->options->name;
    fleet->uploads = mmap(NULL, 2 * sizeof *fleet->uploads, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int error = fleet->uploads == MAP_FAILED
                    ? -ENOMEM
                    : shmbloom_open(&fleet->filter, name, SHMBLOOM_MAY_BE_MISSING);
    if (!error && shmbloom_status(fleet->filter, NULL) == -ENOENT)
        error = make_filter(fleet, makes_disabled);
    if (!error)
        error = shmbloom_verify_owner(fleet->filter, &fleet->options->rebuild.filter);
    if (!error)
        error = shmbloom_replica_open(&fleet->replica, fleet->filter);
    if (!error && !is_only_replicator(name))
        return false;
    if (!error) {
        transfer_clean_up(fleet->filter);
        error = take_up_ledger(fleet);
    }
    return !error || (error != SHMBLOOM_E_CANCELLED && explain(name, error));
}

static bool connect_links(struct fleet *fleet)
{
    if (fleet->connected_ms && fleet->writer.context && fleet->reader.context)
        return true;
    if (fleet->connected_ms)
        report_once(fleet, fleet->writer.context ? &fleet->reader : &fleet->writer);
    if (fleet->connected_ms || fleet->reported[0])
        usleep(RECONNECT_MS * 1000);
    fleet->connected_ms = 0;
    fleet->asked = false;
    if (!link_open(&fleet->writer) || !link_open(&fleet->reader)) {
        report_once(fleet, fleet->writer.context ? &fleet->reader : &fleet->writer);
        return false;
    }
    fleet->connected_ms = monotonic_now_ms();
    fleet->beat_ms = 0;
    return true;
}

static void step(struct fleet *fleet)
{
    if (fleet->ledger.has_left) {
        usleep(RECONNECT_MS * 1000);
        return;
    }
    if (!connect_links(fleet))
        return;
    sender_step(fleet);
    receiver_step(fleet, STEP_MS);
    if (fleet->ledger.is_leaving)
        return;
    roster_step(fleet);
    duties_step(fleet);
    if (fleet->reported[0] && fleet->latest_nonce && fleet->writer.context &&
        fleet->reader.context) {
        printf("%s: Redis is back.\n", fleet->options->name);
        fleet->reported[0] = '\0';
    }
}

int replicator_run(const void *request)
{
    const struct replicator_request *asked = request;
    struct fleet *fleet = calloc(1, sizeof *fleet);
    if (!fleet)
        return EXIT_ERROR;
    fleet->options = fleet->writer.options = fleet->reader.options = asked->section;
    signal(SIGPIPE, SIG_IGN);
    stop_catch_signals();
    bool started = start(fleet, asked->makes_disabled);
    while (started && !stop_signal && shmbloom_replica_get(fleet->replica, &fleet->state) == 0)
        step(fleet);
    if (started && !stop_signal)
        complain("%s: the filter has gone.", fleet->options->name);
    job_stop(&fleet->patching);
    job_stop(&fleet->merging);
    job_stop(&fleet->working);
    if (started)
        transfer_clean_up(fleet->filter);
    if (started && stop_signal)
        roster_save(fleet);
    link_close(&fleet->writer);
    link_close(&fleet->reader);
    shmbloom_replica_close(fleet->replica);
    shmbloom_close(fleet->filter);
    free(fleet);
    return stop_signal ? EXIT_OK : EXIT_ERROR;
}
