#include "ops/save.h"

#include "common/human.h"
#include "common/message.h"
#include "ops/explain.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool save(struct shmbloom *filter, const struct save_request *request)
{
    const char *path = request->path;
    bool streaming = strcmp(path, "-") == 0;
    if (streaming && isatty(STDOUT_FILENO))
        return complain("a snapshot is binary; give a file, or redirect the output.");
    signal(SIGXFSZ, SIG_IGN);
    int error = streaming ? shmbloom_save_fd(filter, STDOUT_FILENO) : shmbloom_save(filter, path);
    if (error == SHMBLOOM_E_NOT_LOADED)
        return explain(request->name, error);
    if (error)
        return complain("%s: cannot save to %s: %s.%s", request->name,
                        shown(streaming ? "standard output" : path).text, shmbloom_strerror(error),
                        streaming ? "" : "\nAn earlier snapshot there is intact.");
    struct stat status;
    if (!streaming && !request->quiet && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        printf("%s: saved %s to %s.\n", request->name, human_bytes((uint64_t)status.st_size).text,
               shown(path).text);
    return true;
}

bool ops_save(const struct save_request *request)
{
    struct shmbloom *filter = explain_open_to_read(request->name, 0);
    bool ok = filter && save(filter, request);
    shmbloom_close(filter);
    return ok;
}
