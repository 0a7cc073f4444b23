/* The files are read as logind.conf(5) says: the first main file, then the drop-ins by name. */
#include "cli/logind.h"

#include "common/ini.h"
#include "common/parse.h"

#include <glob.h>
#include <string.h>
#include <unistd.h>

#define FIRST_ORDINARY_UID 1000
#define NOBODY_UID 65534

/* A file hides those of its name in later folders. */
static const char *const folders[] = {"/etc", "/run", "/usr/local/lib", "/usr/lib"};

static void read_file(const char *path, bool *removes)
{
    struct ini ini = {.file = fopen(path, "re")};
    if (!ini.file)
        return;
    bool is_in_login = false;
    for (enum ini_line line; (line = ini_next(&ini)) != INI_END && line != INI_UNREADABLE;)
        if (line == INI_HEADING)
            is_in_login = strcmp(ini.name, "Login") == 0;
        else if (line == INI_ENTRY && is_in_login && strcmp(ini.name, "RemoveIPC") == 0)
            parse_switch(ini.value, removes);
    fclose(ini.file);
}

static const char *name_of(const char *path)
{
    return strrchr(path, '/') + 1;
}

/* The first file with the least name after `previous`, or NULL. */
static const char *next_file(const glob_t *files, const char *previous)
{
    const char *next = NULL;
    for (size_t i = 0; i < files->gl_pathc; i++) {
        const char *name = name_of(files->gl_pathv[i]);
        if (strcmp(name, name_of(previous)) > 0 && (!next || strcmp(name, name_of(next)) < 0))
            next = files->gl_pathv[i];
    }
    return next;
}

static void read_files(const char *pattern, bool *removes)
{
    glob_t files = {0};
    for (size_t i = 0; i < sizeof folders / sizeof folders[0]; i++) {
        char whole[64];
        snprintf(whole, sizeof whole, "%s/systemd/%s", folders[i], pattern);
        glob(whole, i ? GLOB_APPEND : 0, NULL, &files);
    }
    for (const char *path = "/"; (path = next_file(&files, path));)
        read_file(path, removes);
    globfree(&files);
}

bool logind_removes_ipc_of(uid_t user)
{
    if (user < FIRST_ORDINARY_UID || user == NOBODY_UID ||
        (access("/usr/lib/systemd/systemd-logind", F_OK) != 0 &&
         access("/lib/systemd/systemd-logind", F_OK) != 0))
        return false;
    bool removes = true;
    read_files("logind.conf", &removes);
    read_files("logind.conf.d/*.conf", &removes);
    return removes;
}
