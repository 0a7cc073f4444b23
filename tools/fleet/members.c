#include "fleet/members.h"

#include "common/clock.h"
#include "common/message.h"
#include "fleet/ledger.h"
#include "ops/explain.h"
#include "ops/fetch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_TIMEOUT_MS 30000
#define POLL_US 10000

struct request {
    const char *name;
    struct shmbloom *filter;
    struct shmbloom_replica *replica;
    int64_t deadline_ms;
    struct ledger ledger;
};

static void request_end(struct request *request)
{
    if (!request)
        return;
    shmbloom_replica_close(request->replica);
    shmbloom_close(request->filter);
    free(request);
}

static struct request *request_begin(const char *name, int64_t timeout_ms)
{
    struct request *request = calloc(1, sizeof *request);
    if (!request)
        return NULL;
    request->name = name;
    request->deadline_ms = monotonic_now_ms() + (timeout_ms ? timeout_ms : DEFAULT_TIMEOUT_MS);
    struct shmbloom_replica_state state;
    int error = shmbloom_open(&request->filter, name, 0);
    if (!error)
        error = shmbloom_replica_open(&request->replica, request->filter);
    if (!error)
        error = shmbloom_replica_get(request->replica, &state);
    if (error ? explain(name, error)
              : (state.mode != SHMBLOOM_LOCAL && ledger_read(&request->ledger, request->replica)) ||
                    complain("%s is not replicated.", name))
        return request;
    request_end(request);
    return NULL;
}

/* Read the ledger again, after a pause. False once the time is up. */
static bool may_wait(struct request *request)
{
    do
        usleep(POLL_US);
    while (!ledger_read(&request->ledger, request->replica) &&
           monotonic_now_ms() < request->deadline_ms);
    return monotonic_now_ms() < request->deadline_ms;
}

static const struct member *find(const struct ledger *ledger, const char *wanted, bool silent)
{
    for (const struct member *member = ledger->members;
         member < ledger->members + ledger->member_count; member++) {
        char id[32];
        snprintf(id, sizeof id, "%016" PRIx64, member->id);
        if ((strcmp(wanted, member->host.name) == 0 || strcmp(wanted, id) == 0) &&
            ledger_is_silent(ledger, member) == silent)
            return member;
    }
    return NULL;
}

static bool evict(struct request *request, const char *wanted)
{
    const struct member *member = find(&request->ledger, wanted, true);
    if (!member)
        return complain(find(&request->ledger, wanted, false)
                            ? "%s: %s is not silent.\nRun `shmbloom leave` there, or stop it and "
                              "wait for the deadline."
                            : "%s: no other member is named %s.\n`shmbloom info` lists them.",
                        request->name, shown(wanted).text);
    do {
        uint64_t message = member->id;
        shmbloom_replica_exchange(request->replica, &message);
        if (!may_wait(request))
            return complain(
                "%s: %s is still a member.\nIf serve is running, the eviction takes effect once a "
                "rebuild has covered what that host never sent.",
                request->name, shown(wanted).text);
    } while ((member = find(&request->ledger, wanted, true)));
    if (find(&request->ledger, wanted, false))
        printf("%s: a member named %s is alive, and stays.\n", request->name, shown(wanted).text);
    else
        printf("%s: evicted %s.\n", request->name, shown(wanted).text);
    return true;
}

bool members_evict(const char *name, const char *host, int64_t timeout_ms)
{
    struct request *request = request_begin(name, timeout_ms);
    bool ok = request && evict(request, host);
    request_end(request);
    return ok;
}

static bool leave(const char *name, int64_t timeout_ms)
{
    struct request *request = request_begin(name, timeout_ms);
    if (!request)
        return false;
    shmbloom_replica_set_mode(request->replica, SHMBLOOM_LEFT);
    while (!request->ledger.has_left && may_wait(request))
        continue;
    bool left = request->ledger.has_left;
    request_end(request);
    if (left)
        printf("%s: left the fleet. It takes no adds here until serve starts again.\n", name);
    return left ||
           complain(
               "%s: it takes no more adds, but not every host has confirmed the last.\n"
               "Leaving needs serve, Redis and every other member. Otherwise, evict this host.",
               name);
}

struct leaving {
    int64_t timeout_ms;
    bool ok;
};

static int leave_if_replicated(const char *name, void *context)
{
    struct leaving *leaving = context;
    struct shmbloom_info info;
    if (fetch_info(name, &info) == 0 && info.replicated)
        leaving->ok &= leave(name, leaving->timeout_ms);
    return 0;
}

bool members_leave(const char *name, int64_t timeout_ms)
{
    struct leaving all = {timeout_ms, true};
    return name ? leave(name, timeout_ms) : shmbloom_list(leave_if_replicated, &all) == 0 && all.ok;
}
