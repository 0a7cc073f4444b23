/* shmbloom check, and shmbloom verify */
#include "cli/commands.h"
#include "cli/gather.h"
#include "cli/output.h"
#include "common/human.h"
#include "common/stop.h"
#include "ops/explain.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

struct checking {
    const struct options *options;
    struct shmbloom *filter;
    const char *const *labels; /* for each answer; NULL to print nothing */
    uint64_t absent;
    int status; /* why some answer was "unknown", or 0 */
};

static const char *const labels_of[][3] = {
    [ONLY_NOT_GIVEN] = {"absent\t", "maybe\t", "unknown\t"},
    [ONLY_MAYBE] = {NULL, "", ""},
    [ONLY_ABSENT] = {"", NULL, NULL},
};

/* A filter that is unloaded, disabled or stale works as designed; any other "unknown" is an error.
 */
static bool is_failure(int status)
{
    return status && status != SHMBLOOM_E_NOT_LOADED && status != SHMBLOOM_E_DISABLED &&
           status != SHMBLOOM_E_STALE;
}

static bool check_batch(void *context, const struct batch *batch)
{
    struct checking *checking = context;
    uint8_t answers[BATCH_KEYS];
    shmbloom_check_many(checking->filter, batch->keys, batch->count, answers);
    for (const struct aliases *aliases = batch->aliases; aliases < batch->aliases + ALIAS_SORTS;
         aliases++)
        for (size_t i = 0; i < aliases->count; i++)
            if (answers[aliases->index[i]] == SHMBLOOM_ABSENT)
                answers[aliases->index[i]] = (uint8_t)shmbloom_check(
                    checking->filter, aliases->keys[i].data, aliases->keys[i].len);

    unsigned absent = 0;
    for (size_t i = 0; i < batch->count; i++)
        absent += answers[i] == SHMBLOOM_ABSENT;
    checking->absent += absent;
    if (!is_failure(checking->status) && memchr(answers, SHMBLOOM_UNKNOWN, batch->count)) {
        int status = shmbloom_status(checking->filter, NULL);
        checking->status = status ? status : SHMBLOOM_E_NOT_LOADED;
    }
    return !checking->labels || output_keys(checking->options, batch, answers, checking->labels);
}

static const char *progress_verb(const struct checking *checking)
{
    bool shares_terminal = checking->labels && isatty(STDOUT_FILENO);
    return checking->options->quiet || shares_terminal ? NULL : "checking";
}

int command_check(const struct options *options)
{
    struct checking checking = {
        .options = options,
        .filter = explain_open_to_read(options->name, SHMBLOOM_MAY_BE_MISSING),
        .labels =
            options->quiet || options->printing.count ? NULL : labels_of[options->printing.only],
    };
    if (!checking.filter)
        return EXIT_ERROR;
    int first_status = checking.status = shmbloom_status(checking.filter, NULL);
    if (is_failure(first_status) || (first_status && !options->quiet))
        explain(options->name, first_status);

    struct sink sink = {check_batch, &checking};
    bool ok = gather_keys(options, (struct gather){progress_verb(&checking)}, &sink);
    shmbloom_close(checking.filter);
    uint64_t present = sink.keys - checking.absent;
    if (ok && options->printing.count && !options->quiet)
        printf("%" PRIu64 "\n", options->printing.only == ONLY_ABSENT ? checking.absent : present);
    if (is_failure(checking.status) && checking.status != first_status)
        explain(options->name, checking.status);
    if (!ok || is_failure(checking.status))
        return EXIT_ERROR;
    return present ? EXIT_OK : EXIT_FINDING;
}

static int judge(const struct checking *checking, uint64_t keys)
{
    const char *name = checking->options->name;
    if (checking->absent) {
        complain("%s: %s of %s absent.\nDisable the filter or rebuild it, and find what stores "
                 "keys without adding them.",
                 name, human_count(checking->absent).text, human_many(keys, "key").text);
        return EXIT_FINDING;
    }
    if (checking->status)
        explain(name, checking->status);
    else if (keys == 0)
        complain("%s: the source has no keys, so nothing was verified.", name);
    else if (!checking->options->quiet)
        fprintf(stderr, "%s: verified %s; none is absent.\n", name, human_many(keys, "key").text);
    return checking->status || keys == 0 ? EXIT_ERROR : EXIT_OK;
}

int command_verify(const struct options *options)
{
    struct checking checking = {
        .options = options,
        .filter = explain_open(options->name, SHMBLOOM_READ_ONLY),
        .labels = options->quiet ? NULL : labels_of[ONLY_ABSENT],
    };
    if (!checking.filter)
        return EXIT_ERROR;
    stop_catch_signals();
    struct sink sink = {check_batch, &checking};
    checking.status = shmbloom_status(checking.filter, NULL);
    bool ok =
        checking.status ||
        gather_keys(options, (struct gather){progress_verb(&checking), .is_source = true}, &sink);
    shmbloom_close(checking.filter);
    return ok ? judge(&checking, sink.keys) : EXIT_ERROR;
}
