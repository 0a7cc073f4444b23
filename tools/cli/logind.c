/* The files are read as logind.conf(5) says: the first main file, then the drop-ins by name. */
#include "cli/logind.h"

#include "common/parse.h"

#include <glob.h>
#include <ini.h>
#include <string.h>
#include <unistd.h>

#define FIRST_ORDINARY_UID 1000
#define NOBODY_UID 65534

/* A file hides those of its name in later folders. */
#define MAIN_FILES "/{etc,run,usr/local/lib,usr/lib}/systemd/logind.conf"

static int note_remove_ipc(void *removes, const char *section, const char *key, const char *value)
{
    if (strcmp(section, "Login") == 0 && strcmp(key, "RemoveIPC") == 0)
        parse_switch(value, removes);
    return 1;
}

/* The first file with the least name after `previous`, or NULL. */
static const char *next_file(const glob_t *files, const char *previous)
{
    const char *next = NULL;
    for (size_t i = 0; i < files->gl_pathc; i++) {
        const char *name = basename(files->gl_pathv[i]);
        if (strcmp(name, basename(previous)) > 0 && (!next || strcmp(name, basename(next)) < 0))
            next = files->gl_pathv[i];
    }
    return next;
}

static void read_files(const char *pattern, bool *removes)
{
    glob_t files;
    if (glob(pattern, GLOB_BRACE, NULL, &files) != 0)
        return;
    for (const char *path = ""; (path = next_file(&files, path));)
        ini_parse(path, note_remove_ipc, removes);
    globfree(&files);
}

bool logind_removes_ipc_of(uid_t user)
{
    if (user < FIRST_ORDINARY_UID || user == NOBODY_UID ||
        (access("/usr/lib/systemd/systemd-logind", F_OK) != 0 &&
         access("/lib/systemd/systemd-logind", F_OK) != 0))
        return false;
    bool removes = true;
    ini_allow_multiline = false; /* an indented line is a setting of its own */
    read_files(MAIN_FILES, &removes);
    read_files(MAIN_FILES ".d/*.conf", &removes);
    return removes;
}
