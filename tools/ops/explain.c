#include "ops/explain.h"

#include "common/human.h"
#include "common/message.h"
#include "ops/fetch.h"

#include <errno.h>

/* A remedy is the filter's name between two texts, or just the first. */
static const struct {
    int error;
    const char *before;
    const char *after;
} remedies[] = {
    {-EACCES, "Run as its owner, or see its group and mode: ls -l " SHMBLOOM_PATH_PREFIX, ""},
    {SHMBLOOM_E_BAD_SNAPSHOT, "Use an earlier snapshot, or rebuild the filter from its source."},
    {-EBUSY, "Wait for it to end. If it is killed, the lock is free at once."},
    {SHMBLOOM_E_RATE_UNATTAINABLE,
     "Ask for a higher --error-rate, or split the keys over several filters."},
    {SHMBLOOM_E_MAX_BYTES, "Raise --max-bytes. `shmbloom plan` shows what the filter needs."},
    {-EEXIST, "Replace its keys with rebuild, or remove it first: shmbloom drop ", ""},
    {SHMBLOOM_E_FILE_SIZE_LIMIT, "Raise the limit: ulimit -f unlimited"},
    {SHMBLOOM_E_REPLACED, "Run the rebuild again."},
    {SHMBLOOM_E_UNTRUSTED_OWNER,
     "If that user is meant to own it, say so with --owner. If not: shmbloom drop ", ""},
    {SHMBLOOM_E_FUTURE_SOURCE, "Correct the clock, or give the source's real time with --as-of."},
    {SHMBLOOM_E_NOT_A_FILTER, "Choose another name, or remove " SHMBLOOM_PATH_PREFIX,
     " if nothing needs it."},
    {SHMBLOOM_E_TOO_MANY_LAYERS,
     "Rebuild it from a command once the carry has passed, or with --carry 0."},
    {SHMBLOOM_E_NOT_LOADED,
     "Load it with rebuild or restore. If serve does that, see: shmbloom doctor ", ""},
    {-ENOENT, "`shmbloom list` shows the filters. To make this one: shmbloom rebuild ",
     " --from FILE"},
    {SHMBLOOM_E_NOT_A_SNAPSHOT,
     "Give a file that `shmbloom save` wrote. For a list of keys, use rebuild."},
    {SHMBLOOM_E_EMPTY_SOURCE, "Check the source. If it is meant to be empty, give --allow-empty."},
    {-ENOSPC, "Enlarge /dev/shm or the limit (in Docker: --shm-size, --memory), or ask for a "
              "higher --error-rate."},
    {SHMBLOOM_E_IS_WINDOW, "To empty it: shmbloom clear ", ""},
    {SHMBLOOM_E_CONFLICT,
     "Leave out the kind, --fold-case, --seed and --journal, or start anew: shmbloom drop ", ""},
    {SHMBLOOM_E_NOT_COUNTING,
     "Rebuild it from a source that lacks them. A window drops its keys by itself."},
    {SHMBLOOM_E_NOT_PERMITTED, "Run as root, or as the owner with one of its own groups."},
    {SHMBLOOM_E_LEFT_FLEET, "It joins again when `shmbloom serve` is restarted."},
    {SHMBLOOM_E_NEWER_FORMAT, "Upgrade shmbloom here."},
    {SHMBLOOM_E_DISABLED, "To make it answer again: shmbloom enable ", ""},
    {SHMBLOOM_E_NO_SUCH_USER, "Give --owner and --group names that `getent` knows, or numbers."},
    {SHMBLOOM_E_OLD_SOURCE,
     "Use a newer source. If this one is the whole truth as of now, give --carry 0."},
    {SHMBLOOM_E_STALE, "To see why: shmbloom doctor ", ""},
    {-ETIMEDOUT, "They are stored here, and are still sent. To see who is silent: shmbloom info ",
     ""},
    {SHMBLOOM_E_DAMAGED, "Remove it with `shmbloom drop ", "`, and then rebuild it."},
    {SHMBLOOM_E_NOT_ALIKE,
     "Make one of them with `shmbloom create --like`, and do not rebuild or clear either."},
};

struct remedy explain_remedy(const char *name, int error)
{
    struct remedy remedy = {""};
    for (size_t i = 0; i < sizeof remedies / sizeof remedies[0]; i++)
        if (remedies[i].error == error)
            snprintf(remedy.text, sizeof remedy.text, "%s%s%s", remedies[i].before,
                     remedies[i].after ? name : "", remedies[i].after ? remedies[i].after : "");
    return remedy;
}

bool explain(const char *name, int error)
{
    struct remedy remedy = explain_remedy(name, error);
    return complain("%s: %s.%s%s", name, shmbloom_strerror(error), *remedy.text ? "\n" : "",
                    remedy.text);
}

struct shmbloom *explain_open_to_read(const char *name, unsigned flags)
{
    struct shmbloom *filter;
    if (shmbloom_open(&filter, name, 0) == 0)
        return filter;
    return explain_open(name, SHMBLOOM_READ_ONLY | flags);
}

struct shmbloom *explain_open(const char *name, unsigned flags)
{
    struct shmbloom *filter;
    int error = shmbloom_open(&filter, name, flags);
    if (error)
        explain(name, error);
    return filter;
}

void explain_if_overfull(struct shmbloom *filter, const char *name)
{
    struct shmbloom_info info;
    if (shmbloom_info(filter, &info) == 0 && info.over_capacity)
        complain("%s: warning: it is over capacity, since %s. Its error rate is about %s rather "
                 "than %s.\n"
                 "Make it larger; a rebuild without -n sizes it from its source.",
                 name, info.over_capacity_cause, human_rate(info.estimated_error_rate).text,
                 human_rate(info.error_rate).text);
}

bool explain_no_room(const char *name, const char *what, uint64_t needed_bytes, uint64_t free_bytes,
                     bool limited_by_cgroup, const char *other_remedy)
{
    return complain("%s: %s needs %s but %s has %s free.\n"
                    "%s, or ask for a higher --error-rate%s.",
                    name, what, human_bytes(needed_bytes).text, explain_limit(limited_by_cgroup),
                    human_bytes(free_bytes).text, explain_limit_remedy(limited_by_cgroup),
                    other_remedy);
}

const char *explain_limit(bool is_cgroup)
{
    return is_cgroup ? "the memory cgroup" : "/dev/shm";
}

const char *explain_limit_remedy(bool is_cgroup)
{
    return is_cgroup ? "Raise its limit (in Docker: --memory; in systemd: MemoryMax)"
                     : "Enlarge /dev/shm (in Docker: --shm-size)";
}

struct remedy explain_missed(const char *name, uint64_t keys)
{
    char examples[SHMBLOOM_MISSED_EXAMPLES][SHMBLOOM_MISSED_EXAMPLE_BYTES];
    int count = fetch_missed_examples(name, examples);
    struct remedy text;
    size_t used =
        (size_t)snprintf(text.text, sizeof text.text, "%s that the filter had been calling absent",
                         human_many(keys, "key").text);
    for (int i = 0; i < count && used < sizeof text.text; i++)
        used += (size_t)snprintf(text.text + used, sizeof text.text - used, "%s \"%s\"",
                                 i ? "," : ", such as", shown(examples[i]).text);
    return text;
}

struct remedy explain_unsure(const char *name)
{
    struct remedy remedy;
    snprintf(remedy.text, sizeof remedy.text,
             "serve ends this by itself: with a command after one carry (10 minutes by default), "
             "and with a file once that holds keys which were added a carry after the restart. "
             "To accept the loss instead: shmbloom enable %s --force",
             name);
    return remedy;
}
