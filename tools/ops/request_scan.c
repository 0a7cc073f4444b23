#include "ops/request_scan.h"

#include "common/clock.h"
#include "common/human.h"
#include "ops/explain.h"
#include "state/state_dir.h"

#include <errno.h>
#include <shmbloom_follower.h>
#include <string.h>
#include <unistd.h>

#define POLL_EVERY_US 50000

/* Longer than a follower pauses between its tries. */
#define LONGEST_IDLE_MS 30000

static bool has_only_usable_options(const struct options *options)
{
    const struct option *option;
    for (size_t i = 0; (option = options_at(i)); i++)
        if (options->values[i][0] &&
            !(option->taken_with & (TAKES_TIMEOUT | TAKES_ENABLE | TAKES_CONFIG | TAKES_QUIET)))
            return complain("%s: it follows a table, so its follower's options apply, not --%s.\n"
                            "Change its section, or the options of shmbloom follow.",
                            options->name, option->name);
    return true;
}

/* A scan that was running at the request may have begun too early, so the next one counts. */
static bool await_scan(struct shmbloom *filter, const struct options *options,
                       const struct shmbloom_info *before, struct shmbloom_info *info)
{
    const char *name = options->name;
    int64_t began_ms = monotonic_now_ms();
    bool is_old_problem = before->last_attempt_problem;
    for (int64_t busy_ms = began_ms;; usleep(POLL_EVERY_US)) {
        struct shmbloom_follow_info following;
        int error = shmbloom_info(filter, info);
        if (error || (error = shmbloom_follow_info(filter, &following)))
            return explain(name, error);
        if (info->rebuilds > before->rebuilds + before->rebuilding)
            return true;
        int64_t now_ms = monotonic_now_ms();
        busy_ms = info->rebuilding ? now_ms : busy_ms;
        is_old_problem &= !info->rebuilding;
        if (!info->rebuilding && info->last_attempt_problem && !is_old_problem)
            return complain("%s: the scan has failed: %s.\nIts follower's log says more.", name,
                            info->last_attempt_problem);
        if (!following.has_follower || now_ms - busy_ms > LONGEST_IDLE_MS)
            return complain(
                "%s: the scan has not begun: %s", name,
                *following.problem
                    ? shown_bytes(following.problem, strcspn(following.problem, "\n")).text
                    : "see the log of its follower.");
        if (options->input.timeout_ms && now_ms - began_ms > options->input.timeout_ms)
            return complain("%s: timed out; its follower will still do the scan.", name);
    }
}

static bool request(struct shmbloom *filter, const struct options *options)
{
    const char *name = options->name;
    struct shmbloom_info before;
    struct shmbloom_info after;
    int error = shmbloom_info(filter, &before);
    if (!error)
        error = shmbloom_request_scan(filter);
    if (error == SHMBLOOM_E_NOT_FOLLOWING || shmbloom_status(filter, NULL) == -ENOENT)
        return complain("%s: only its follower scans the table, and none is running.\n"
                        "Start shmbloom serve, or shmbloom follow.",
                        name);
    if (error)
        return explain(name, error);
    if (!await_scan(filter, options, &before, &after))
        return false;
    if (!options->quiet)
        printf("%s: its follower scanned the table in %s: %s.\n", name,
               human_duration(after.last_rebuild.took_ms).text,
               human_many(after.last_rebuild.keys, "key").text);
    error = options->enable ? state_dir_switch(filter, name, false) : 0;
    return !error || explain(name, error);
}

bool ops_request_scan(const struct options *options)
{
    struct shmbloom *filter = has_only_usable_options(options)
                                  ? explain_open(options->name, SHMBLOOM_MAY_BE_MISSING)
                                  : NULL;
    bool ok = filter && request(filter, options);
    shmbloom_close(filter);
    return ok;
}
