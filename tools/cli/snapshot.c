/* shmbloom save, and shmbloom merge */
#include "cli/commands.h"
#include "common/human.h"
#include "ops/explain.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool save(struct shmbloom *filter, const struct options *options)
{
    const char *path = options->keys[0];
    bool streaming = strcmp(path, "-") == 0;
    if (streaming && isatty(STDOUT_FILENO))
        return complain("a snapshot is binary; give a file, or redirect the output.");
    signal(SIGXFSZ, SIG_IGN);
    int error = streaming ? shmbloom_save_fd(filter, STDOUT_FILENO) : shmbloom_save(filter, path);
    if (error == SHMBLOOM_E_NOT_LOADED)
        return explain(options->name, error);
    if (error)
        return complain("%s: cannot save to %s: %s.%s", options->name,
                        shown(streaming ? "standard output" : path).text, shmbloom_strerror(error),
                        streaming ? "" : "\nAn earlier snapshot there is intact.");
    struct stat status;
    if (!streaming && !options->quiet && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        printf("%s: saved %s to %s.\n", options->name, human_bytes((uint64_t)status.st_size).text,
               shown(path).text);
    return true;
}

int command_save(const struct options *options)
{
    struct shmbloom *filter = explain_open_to_read(options->name, 0);
    bool ok = filter && save(filter, options);
    shmbloom_close(filter);
    return ok ? EXIT_OK : EXIT_ERROR;
}

static bool merge(struct shmbloom *filter, const char *name, const char *other_name)
{
    struct shmbloom *other =
        options_check_name(other_name) ? explain_open(other_name, SHMBLOOM_READ_ONLY) : NULL;
    if (!other)
        return false;
    int error = shmbloom_merge(filter, other);
    shmbloom_close(other);
    if (error == -EINVAL)
        return complain("%s: a filter cannot be merged into itself.", name);
    return !error ||
           explain(error == SHMBLOOM_E_NOT_LOADED || error == SHMBLOOM_E_NOT_ALIKE ? other_name
                                                                                   : name,
                   error);
}

int command_merge(const struct options *options)
{
    struct shmbloom *filter = explain_open(options->name, 0);
    bool ok = filter;
    for (const char *const *other = options->keys; ok && *other; other++) {
        ok = merge(filter, options->name, *other);
        if (ok)
            printf("%s: merged %s.\n", options->name, *other);
    }
    if (ok)
        explain_if_overfull(filter, options->name);
    shmbloom_close(filter);
    return ok ? EXIT_OK : EXIT_ERROR;
}
