/* The host: serve's steps, a worker's traffic, and what befalls them. */
#include "week.h"

#include "cli/commands.h"
#include "serve/config.h"
#include "serve/served_filter.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* serve's own step. Most of the week goes by in far longer ones, but not the moments that matter.
 */
#define STEP_MS 50

/* However long a tick is, serve takes a step this soon after its adds, and so can log them. */
#define LOGGING_STEP_MS 250

#define STEADY_ADDS_PER_HOUR 500
#define BURST_ADDS_PER_SECOND 1000
#define FLOOD_ADDS_PER_SECOND 5000

/* The last days have no events, to show that every filter comes back. */
#define EVENTFUL_MS (9 * DAY_MS / 2)

/* This process's own. */
static struct served_filter *served;
static struct shmbloom *worker;
static bool crashes_after_job;

static void trace(const char *what)
{
    printf("-- %.3f h: %s\n", (double)week->now_ms / HOUR_MS, what);
}

static _Noreturn void die(void)
{
    fflush(stdout);
    raise(SIGKILL);
    abort();
}

static _Noreturn void crash(void)
{
    trace("crash");
    judge_crash();
    die();
}

/* Leaves it for serve to reap. Returns whether there was one. */
static bool await_job(const struct job *job, const char *what)
{
    siginfo_t end = {0};
    if (!job->pid)
        return false;
    if (waitid(P_PID, (id_t)job->pid, &end, WEXITED | WNOWAIT) != 0 || end.si_status != 0)
        fail_week("a %s failed with status %d", what, end.si_status);
    return true;
}

static void step_after(int64_t ms)
{
    week->now_ms += ms;
    bool has_new_list = table_publish();
    /* serve looks for a new list once a second. */
    week->now_ms += has_new_list ? SECOND_MS : 0;
    if (!served)
        return;
    filter_service.step(served);
    bool has_loaded = await_job(&served->loading, "rebuild or restore");
    bool has_saved = await_job(&served->saving, "save");
    if (has_loaded) {
        trace("loaded");
        week->loaded_ms = week->now_ms;
        week->figures.loads++;
    }
    if (crashes_after_job && (has_loaded || has_saved))
        crash();
}

static void insert(int64_t count)
{
    if (week->scenario.traffic != NO_ADDS && !table_insert(worker, count))
        fail_week("an add failed: %s", shmbloom_strerror(shmbloom_status(worker, NULL)));
}

static void tick(int64_t ms, int64_t adds)
{
    insert(adds);
    if (ms > SECOND_MS) {
        step_after(LOGGING_STEP_MS);
        ms -= LOGGING_STEP_MS;
    }
    step_after(ms);
    judge_moment(worker);
}

static void run_at_rate(int64_t for_ms, int64_t tick_ms, int64_t adds_per_second)
{
    for (int64_t end_ms = week->now_ms + for_ms; week->now_ms < end_ms;)
        tick(tick_ms, adds_per_second * tick_ms / SECOND_MS);
}

/* Ticks are short just after an event, and grow to minutes. */
static void run_until(int64_t end_ms)
{
    while (week->now_ms < end_ms) {
        if (week->now_ms >= week->burst_ms) {
            trace("burst");
            run_at_rate(random_between(2, 12) * SECOND_MS, 200, BURST_ADDS_PER_SECOND);
            week->burst_ms = week->now_ms + random_between(HOUR_MS, DAY_MS);
        }
        int64_t longest_ms = SECOND_MS + (week->now_ms - week->event_ms) / 4;
        int64_t ms =
            random_between(STEP_MS, longest_ms < LONGEST_TICK_MS ? longest_ms : LONGEST_TICK_MS);
        if (ms > end_ms - week->now_ms && end_ms > week->now_ms)
            ms = end_ms - week->now_ms;
        tick(ms, (ms * STEADY_ADDS_PER_HOUR + random_between(0, HOUR_MS)) / HOUR_MS);
        if (week->force_ms && week->now_ms >= week->force_ms) {
            trace("enable --force");
            if (command_enable(&(struct options){.name = week->name, .force = true}) != EXIT_OK)
                fail_week("enable --force failed");
            week->force_ms = 0;
        }
    }
}

/* Every event comes amid adds: some that serve has had time to log, and some that it has not. */
static void run_up_to_event(void)
{
    run_at_rate(random_between(2 * SECOND_MS, 3 * SECOND_MS), STEP_MS, 100);
    insert(5);
}

/* The worker's adds land in the deleted segment, or fail, until serve's next step. */
static void delete_segment(void)
{
    trace("the segment is deleted");
    if (unlink(segment_path(week->name).text) != 0)
        fail_week("there was no segment to delete");
    for (int64_t ms = 0; ms <= SECOND_MS; ms += STEP_MS) {
        if (week->scenario.traffic != NO_ADDS)
            table_insert(worker, ms ? 5 : 50);
        step_after(STEP_MS);
        judge_moment(worker);
    }
    if (shmbloom_status(worker, NULL) == -ENOENT)
        fail_week("the deleted segment has not come back");
}

/* It begins shortly before the daily rebuild, which so has to carry its adds. */
static void flood(void)
{
    struct shmbloom_info info;
    run_until(week->now_ms + 3 * CARRY_MS);
    if (shmbloom_info(worker, &info) != 0)
        fail_week("there is no filter to flood");
    int64_t rebuild_ms = week->now_ms + DAY_MS - (int64_t)info.last_rebuild.age_ms;
    run_until(rebuild_ms - week->scenario.flood_lead_ms);
    trace("the flood begins");
    run_at_rate(FLOOD_MS, 4 * SECOND_MS, FLOOD_ADDS_PER_SECOND);
    trace("the flood ends");
}

static _Noreturn void stop(void)
{
    trace("clean stop");
    if (!filter_service.stop(served, false))
        fail_week("serve could not store everything when it stopped");
    fflush(stdout);
    _exit(EXIT_SUCCESS);
}

/* Returns only if serve lives on. */
static void undergo(enum event_kind kind)
{
    if (kind == CRASH_AFTER_JOB) {
        crashes_after_job = true;
        run_until(week->now_ms + 2 * HOUR_MS);
    }
    run_up_to_event();
    switch (kind) {
    case CRASH:
    case CRASH_AFTER_JOB:
        crash();
    case SERVE_KILLED:
        trace("serve is killed");
        die();
    case SEGMENT_DELETED:
        delete_segment();
        break;
    case FLOOD_BEGINS:
        flood();
        break;
    case WEEK_ENDS:
        judge_week(worker);
        stop();
    case REBOOT:
        stop();
    }
}

static _Noreturn void run_serve(bool is_after_boot)
{
    FILE *file = fopen(path_of("config").text, "re");
    struct config config = file ? config_parse(file, "config") : (struct config){0};
    if (!config.sections || shmbloom_open(&worker, week->name, SHMBLOOM_MAY_BE_MISSING) != 0)
        fail_week("cannot read the section, or open the filter");
    fclose(file);
    if (!is_after_boot)
        run_at_rate(30 * SECOND_MS, SECOND_MS, 100);
    trace("serve starts");
    served = filter_service.start(config.sections);
    if (!served || !filter_service.is_serving(served))
        fail_week("serve did not start");
    shmbloom_refresh(worker);
    if (!week->next_key && week->scenario.kind != SHMBLOOM_WINDOW)
        insert(week->scenario.rows);
    for (judge_moment(worker);;) {
        week->event_ms = week->now_ms;
        run_until(week->events[week->next_event].at_ms);
        undergo(week->events[week->next_event++].kind);
    }
}

/* Every week has the same events. The seed gives their order and their times. */
static void plan_events(void)
{
    enum event_kind kinds[] = {REBOOT,       REBOOT,          REBOOT,
                               CRASH,        CRASH_AFTER_JOB, SEGMENT_DELETED,
                               SERVE_KILLED, SEGMENT_DELETED, FLOOD_BEGINS};
    int64_t count = (int64_t)(sizeof kinds / sizeof *kinds) - (week->scenario.traffic != FLOOD);
    int64_t slot_ms = EVENTFUL_MS / count;
    for (int64_t i = 0; i < count; i++) {
        int64_t chosen = random_between(i, count);
        week->events[i] = (struct event){i * slot_ms + random_between(0, slot_ms), kinds[chosen]};
        kinds[chosen] = kinds[i];
    }
    if (week->scenario.reboots_nightly)
        for (count = 0; (count + 1) * DAY_MS < week->end_ms; count++)
            week->events[count] = (struct event){(count + 1) * DAY_MS, REBOOT};
    week->events[count] = (struct event){week->end_ms, WEEK_ENDS};
    week->burst_ms = random_between(0, DAY_MS / 2);
}

static void reboot(void)
{
    unlink(segment_path(week->name).text);
    week->now_ms += random_between(10 * SECOND_MS, 3 * MINUTE_MS);
    week->booted_ms = week->judged_ms = week->answered_ms = week->now_ms;
    week->figures.boots++;
    table_publish();
}

void host_run_week(void)
{
    /* A file takes days to bear out an add, so one week would not show that its sizes are flat. */
    week->end_ms = (week->scenario.source == DAILY_FILE ? MOST_DAYS : 7) * DAY_MS;
    plan_events();
    table_create();
    for (enum event_kind last = REBOOT; last != WEEK_ENDS;) {
        int status = 0;
        if (last != SERVE_KILLED)
            reboot();
        fflush(stdout);
        pid_t pid = fork();
        if (pid == 0)
            run_serve(last != SERVE_KILLED);
        if (pid < 0 || waitpid(pid, &status, 0) != pid)
            fail_week("cannot run serve");
        if (*week->failure)
            return;
        if (status != 0 && !(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL))
            fail_week("serve ended with the wait status %#x", (unsigned)status);
        last = week->events[week->next_event - 1].kind;
    }
}
