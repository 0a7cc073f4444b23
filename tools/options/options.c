#include "options/options.h"

#include "common/clock.h"
#include "common/parse.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

/* Each takes an option's value, and returns false if it is not what `expected` says. */

static bool set_capacity(struct options *options, const char *text)
{
    uint64_t *capacity = &options->rebuild.filter.capacity;
    return parse_count(text, capacity) && *capacity >= 1 && *capacity <= SHMBLOOM_MAX_CAPACITY;
}

static bool set_error_rate(struct options *options, const char *text)
{
    double *rate = &options->rebuild.filter.error_rate;
    return parse_rate(text, rate) && *rate >= SHMBLOOM_MIN_ERROR_RATE &&
           *rate <= SHMBLOOM_MAX_ERROR_RATE;
}

static bool set_journal(struct options *options, const char *text)
{
    uint64_t *slots = &options->rebuild.filter.journal_slots;
    return parse_count(text, slots) && *slots >= 1 && *slots <= SHMBLOOM_MAX_JOURNAL_SLOTS;
}

static bool set_max_bytes(struct options *options, const char *text)
{
    uint64_t *bytes = &options->rebuild.filter.max_bytes;
    *bytes = UINT64_MAX;
    return strcmp(text, "none") == 0 || (parse_bytes(text, bytes) && *bytes > 0);
}

static bool set_window(struct options *options, const char *text)
{
    int64_t ms;
    if (!parse_duration(text, 0, &ms) || ms == 0 || ms > (int64_t)SHMBLOOM_MAX_WINDOW_MS)
        return false;
    options->rebuild.filter.window_ms = (uint64_t)ms;
    return true;
}

static bool set_slices(struct options *options, const char *text)
{
    uint64_t slices;
    if (!parse_count(text, &slices) || slices < 1 || slices > SHMBLOOM_MAX_SLICES)
        return false;
    options->rebuild.filter.slices = (uint32_t)slices;
    return true;
}

static bool set_mode(struct options *options, const char *text)
{
    uint64_t mode;
    if (!parse_unsigned(text, 8, &mode) || mode == 0 || (mode & ~UINT64_C(0666)))
        return false;
    options->rebuild.filter.mode = (uint32_t)mode;
    return true;
}

static bool set_seed(struct options *options, const char *text)
{
    options->rebuild.filter.has_seed = true;
    return parse_unsigned(text, 10, &options->rebuild.filter.seed);
}

static bool set_carry(struct options *options, const char *text)
{
    int64_t ms;
    if (!parse_duration(text, 0, &ms))
        return false;
    options->rebuild.carry_ms = ms ? ms : SHMBLOOM_NONE;
    return true;
}

static bool set_as_of(struct options *options, const char *text)
{
    int64_t now_ms = wall_now_ms();
    int64_t *ms = &options->rebuild.source_time_ms;
    return parse_time(text, now_ms, ms) && *ms <= now_ms + 1000; /* it may be rounded up */
}

static bool set_max_shrink(struct options *options, const char *text)
{
    double percent;
    if (!parse_percent(text, &percent) || percent > 100)
        return false;
    options->rebuild.max_shrink_percent = percent > 0 ? percent : SHMBLOOM_NONE;
    return true;
}

static bool set_timeout(struct options *options, const char *text)
{
    options->input.has_timeout = true;
    return parse_duration(text, 1000, &options->input.timeout_ms);
}

static bool set_period(int64_t *ms, const char *text)
{
    return parse_duration(text, 0, ms) && *ms > 0;
}

static bool set_rebuild_every(struct options *options, const char *text)
{
    return set_period(&options->serve.rebuild_every_ms, text);
}

static bool set_save_every(struct options *options, const char *text)
{
    return set_period(&options->serve.save_every_ms, text);
}

static bool set_deadline(struct options *options, const char *text)
{
    return set_period(&options->fleet.deadline_ms, text) && options->fleet.deadline_ms >= 2000;
}

static bool set_evict_after(struct options *options, const char *text)
{
    return set_period(&options->fleet.evict_after_ms, text);
}

static const struct option general_options[] = {
    {TAKES_SIZE, 'n', "capacity", "KEYS", "keys that the filter holds at its error rate",
     set_capacity, "a whole number from 1 to 100G, such as 10000000, 10M, 1e7 or 10_000_000"},
    {TAKES_SIZE, 'p', "error-rate", "RATE",
     "share of other keys that get \"maybe\" (default: the filter's, or 1%)", set_error_rate,
     "a rate from 1e-9 to 0.5, such as 0.001, 1e-3 or 0.1%"},
    {TAKES_SIZE, 0, "growing", NULL, "add layers past the capacity, to keep the rate (the default)",
     AT(growing)},
    {TAKES_SIZE, 0, "fixed", NULL, "never grow", AT(fixed)},
    {TAKES_SIZE, 0, "counting", NULL, "allow remove, for 4.5 times the memory; never grows",
     AT(counting)},
    {TAKES_WINDOW, 0, "window", "DURATION",
     "forget keys after this long; -n and -p are for one window", set_window,
     "a duration with its unit, such as 10m, 24h or 30d, of up to 3650d"},
    {TAKES_WINDOW, 0, "slices", "N", "a key is gone 1/N of the window after its time (default: 2)",
     set_slices, "a whole number from 1 to 12"},
    {TAKES_WINDOW, 0, "no-refresh", NULL, "adding a key that is present does not renew it",
     AT(rebuild.filter.no_refresh)},
    {TAKES_CREATION, 0, "max-bytes", "SIZE", "do not grow past this much memory", set_max_bytes,
     "a size, such as 500M, 2GiB or 100MB, or none"},
    {TAKES_COMMAND | TAKES_TIMEOUT, 0, "timeout", "DURATION",
     "give up if the source, or the wait, takes longer (default: a source may be silent for 30m)",
     set_timeout, "a duration, such as 30s, 10m or 2h"},
    {TAKES_SWAP, 0, "carry", "DURATION",
     "keep adds from this long before the source's time (default: 10m)", set_carry,
     "0, or a duration with its unit, such as 30s, 10m or 2h"},
    {TAKES_SWAP, 0, "as-of", "TIME",
     "when the source left the database (default: now for a command; otherwise not known)",
     set_as_of, "a time in the past, such as 2025-01-31T08:00:00Z, @1738310400 or \"2h ago\""},
    {TAKES_REBUILD, 0, "max-shrink", "PERCENT",
     "refuse a source with over this much fewer keys than the last (default: 20; for a pipe, 0)",
     set_max_shrink, "a percentage from 0 to 100"},
    {TAKES_REBUILD, 0, "allow-empty", NULL, "accept a source with no keys",
     AT(rebuild.allow_empty)},
    {TAKES_SWAP, 0, "offline", NULL,
     "if there is no room, free the old keys first and answer \"unknown\" meanwhile",
     AT(rebuild.offline)},
    {TAKES_ENABLE, 0, "enable", NULL, "enable the filter if, and only if, this succeeds",
     AT(enable)},
    {TAKES_CONFIG, 0, "config", "CONFIG",
     "with no source, use the filter's section of this file (default: " CONFIG_DEFAULT_PATH ")",
     AT(config)},
    {TAKES_FORCE, 0, "force", NULL, "answer even though adds may have been lost in a crash",
     AT(force)},
    {TAKES_DRY_RUN, 0, "check", NULL, "validate the file against the filters, and change nothing",
     AT(dry_run)},
    {TAKES_CREATION, 0, "owner", "USER", "the segment's owner", AT(rebuild.filter.owner)},
    {TAKES_CREATION, 0, "group", "GROUP", "the segment's group", AT(rebuild.filter.group)},
    {TAKES_CREATION, 0, "mode", "MODE", "the segment's permissions (default: 0600)", set_mode,
     "read and write permissions in octal, such as 0600, 0640 or 0660"},
    {TAKES_CREATION, 0, "fold-case", NULL, "take A-Z for a-z, in every client",
     AT(rebuild.filter.fold_case)},
    {TAKES_CREATION, 0, "seed", "NUMBER", "the hash seed (default: random and secret)", set_seed,
     "a whole number below 2^64"},
    {TAKES_SIZE | TAKES_CREATION, 0, "journal", "ADDS",
     "remember this many recent adds for a rebuild, at 16 bytes each (default: as many as needed)",
     set_journal, "a whole number from 1 to 268435456, such as 1M"},
    {TAKES_ADD, 0, "wait", NULL, "wait until every host of a replicated filter has the keys",
     AT(wait)},
    {TAKES_LIKE, 0, "like", "OTHER",
     "copy another filter's kind, size and seed, so that they can be merged", AT(like)},
    {TAKES_LIKE, 0, "if-missing", NULL, "succeed, and change nothing, if the filter exists",
     AT(if_missing)},
    {TAKES_USER, 0, "user", "USER", "see whether this user, rather than you, can use the filter",
     AT(user)},
    {TAKES_SERVE, 0, "source", "a command", NULL, AT(serve.source)},
    {TAKES_SERVE, 0, "rebuild-every", "DURATION", NULL, set_rebuild_every,
     "a duration with its unit, such as 24h"},
    {TAKES_SERVE, 0, "snapshot", "a path", NULL, AT(serve.snapshot)},
    {TAKES_SERVE, 0, "save-every", "DURATION", NULL, set_save_every,
     "a duration with its unit, such as 1m"},
    {TAKES_SERVE, 0, "load", "a path", NULL, AT(serve.load)},
    {TAKES_SERVE, 0, "state-dir", "a path, or none", NULL, AT(serve.state_dir)},
    {TAKES_SERVE, 0, "redis", "a URL", NULL, AT(fleet.redis)},
    {TAKES_SERVE, 0, "redis-user", "a name", NULL, AT(fleet.user)},
    {TAKES_SERVE, 0, "redis-password-file", "a path", NULL, AT(fleet.password_file)},
    {TAKES_SERVE, 0, "redis-ca-file", "a path", NULL, AT(fleet.ca_file)},
    {TAKES_SERVE, 0, "host", "a name", NULL, AT(fleet.host)},
    {TAKES_SERVE, 0, "deadline", "DURATION", NULL, set_deadline, "a duration of at least 2s"},
    {TAKES_SERVE, 0, "evict-after", "DURATION", NULL, set_evict_after,
     "a duration with its unit, such as 2m"},
    {TAKES_JSON, 0, "json", NULL, "print JSON", AT(json)},
    {TAKES_QUIET, 'q', "quiet", NULL, "print nothing but problems", AT(quiet)},
};

#define GENERAL_COUNT (sizeof general_options / sizeof general_options[0])

const struct option *options_at(size_t index)
{
    if (index < reading_option_count)
        return &reading_options[index];
    index -= reading_option_count;
    return index < GENERAL_COUNT ? &general_options[index] : NULL;
}

static size_t index_of(const struct option *option)
{
    size_t index = 0;
    while (options_at(index) != option)
        index++;
    assert(index < OPTIONS_MOST - 1); /* a command's table also holds --help */
    return index;
}

static bool take_text(struct options *options, const struct option *option, size_t earlier,
                      const char *text)
{
    void *field = (char *)options + option->offset;
    if (!option->value)
        return parse_switch(text, field);
    if (option->append)
        return option->append(options, earlier, text);
    if (option->set)
        return option->set(options, text);
    *(const char **)field = text;
    return *text != '\0';
}

bool options_set(struct options *options, const struct option *option, const char *text)
{
    char **kept = options->values[index_of(option)];
    size_t earlier = 0;
    while (option->value && earlier < OPTION_MOST_REPEATS && kept[earlier])
        earlier++;
    /* A second --from that replaced the first would drop that file's keys. */
    if (earlier && !option->append)
        return complain("--%s is given twice.", option->name);
    if (earlier == OPTION_MOST_REPEATS)
        return complain("--%s is given more than %d times.", option->name, OPTION_MOST_REPEATS);
    free(kept[earlier]);
    if (!(kept[earlier] = strdup(text ? text : "yes")))
        return complain("out of memory.");
    const char *expected = option->expected ? option->expected : option->value;
    return take_text(options, option, earlier, kept[earlier]) ||
           complain("--%s: \"%s\" is not %s.", option->name, shown(kept[earlier]).text,
                    expected ? expected : "yes or no");
}

static void forget(struct options *options, size_t index)
{
    for (size_t i = 0; i < OPTION_MOST_REPEATS; i++) {
        free(options->values[index][i]);
        options->values[index][i] = NULL;
    }
}

bool options_override(struct options *options, const struct options *from)
{
    for (size_t index = 0; options_at(index); index++) {
        char *const *texts = from->values[index];
        if (texts[0])
            forget(options, index);
        for (size_t i = 0; i < OPTION_MOST_REPEATS && texts[i]; i++)
            if (!options_set(options, options_at(index), texts[i]))
                return false;
    }
    return true;
}

bool options_differ(const struct options *a, const struct options *b, size_t index)
{
    for (size_t i = 0; i < OPTION_MOST_REPEATS; i++) {
        const char *first = a->values[index][i];
        const char *second = b->values[index][i];
        if (first && second ? strcmp(first, second) != 0 : first != second)
            return true;
    }
    return false;
}

bool options_check_name(const char *name)
{
    return shmbloom_name_is_valid(name) ||
           complain("\"%s\" is not a valid filter name.\nUse up to %d letters, digits, and _ . - "
                    "(but not . or - first).",
                    shown(name).text, SHMBLOOM_MAX_NAME);
}

static bool settle_kind(struct options *options)
{
    struct shmbloom_options *filter = &options->rebuild.filter;
    uint64_t slices = filter->slices ? filter->slices : SHMBLOOM_DEFAULT_SLICES;
    if (options->growing + options->fixed + options->counting + !!filter->window_ms > 1)
        return complain("give only one of --growing, --fixed, --counting and --window.");
    if (!filter->window_ms && (filter->slices || filter->no_refresh))
        return complain("--slices and --no-refresh need --window.");
    if (filter->window_ms && filter->window_ms < slices * SHMBLOOM_MIN_SLICE_MS)
        return complain(
            "a slice must last at least %d ms.\nGive a longer --window, or fewer --slices.",
            SHMBLOOM_MIN_SLICE_MS);
    if (options->growing)
        filter->kind = SHMBLOOM_GROWING;
    if (options->fixed)
        filter->kind = SHMBLOOM_FIXED;
    if (options->counting)
        filter->kind = SHMBLOOM_COUNTING;
    return true;
}

bool options_settle(struct options *options)
{
    if (options->rebuild.carry_ms == SHMBLOOM_NONE && options->rebuild.source_time_ms)
        return complain("--carry 0 says that the source is current, and --as-of that it is not.\n"
                        "To keep the adds since that time, give a short carry such as 1s.");
    return reading_settle(options) && settle_kind(options);
}

void options_free(struct options *options)
{
    for (size_t i = 0; i < OPTIONS_MOST; i++)
        forget(options, i);
}
