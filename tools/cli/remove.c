/* shmbloom remove */
#include "cli/commands.h"
#include "cli/gather.h"
#include "common/human.h"
#include "ops/explain.h"

#include <errno.h>
#include <string.h>

struct removing {
    const char *name;
    struct shmbloom *filter;
    uint64_t removed;
};

static bool remove_batch(void *context, const struct batch *batch)
{
    struct removing *removing = context;
    const struct aliases *padded = &batch->aliases[ALIAS_PADDED];
    /* Either form may be the one that was added, and removing the other could harm real keys. */
    if (padded->count)
        return complain(
            "%s: the key \"%s\" has spaces around it, so it is not certain what to remove.\n"
            "Trim it, or use --exact.",
            removing->name, shown_bytes(padded->keys[0].data, padded->keys[0].len).text);
    for (size_t i = 0; removing->filter && i < batch->count; i++) {
        int result = shmbloom_remove(removing->filter, batch->keys[i].data, batch->keys[i].len);
        if (result < 0)
            return explain(removing->name, result);
        removing->removed += (uint64_t)result;
    }
    return true;
}

static bool takes_removes(struct shmbloom *filter, const char *name)
{
    struct shmbloom_info info;
    int error = shmbloom_info(filter, &info);
    if (error || strcmp(info.kind, "counting") != 0)
        return explain(name, error ? error : SHMBLOOM_E_NOT_COUNTING);
    if (info.removes_ignored_ms)
        complain(
            "%s: removes are ignored %s%s, since it may not have counted their keys.\n"
            "Those keys stay \"maybe\" until a rebuild.",
            name,
            info.removes_ignored_ms == UINT64_MAX ? "until a rebuild succeeds" : "for another ",
            info.removes_ignored_ms == UINT64_MAX ? ""
                                                  : human_duration(info.removes_ignored_ms).text);
    return true;
}

int command_remove(const struct options *options)
{
    struct removing removing = {options->name, explain_open(options->name, 0)};
    struct sink sink = {remove_batch, &removing};
    struct sink rehearsal = {remove_batch, &(struct removing){options->name}};
    bool ok = removing.filter && takes_removes(removing.filter, options->name) &&
              gather_keys(options, (struct gather){"removing", &rehearsal}, &sink);
    if (!ok && removing.removed)
        complain("%s: %s had been removed by then. Do not remove those again.", options->name,
                 human_many(removing.removed, "key").text);
    shmbloom_close(removing.filter);
    return ok ? EXIT_OK : EXIT_ERROR;
}
