/* shmbloom serve: a keeper for each section, and the signals that change them. */
#include "../commands.h"
#include "config.h"
#include "keeper.h"

#include <string.h>
#include <systemd/sd-daemon.h>
#include <time.h>

#define STEP_MS 50

struct server {
    struct section *sections;
    struct keeper *keepers;
};

static struct keeper *take_keeper(struct keeper **list, const char *name)
{
    while (*list && strcmp((*list)->options->name, name) != 0)
        list = &(*list)->next;
    struct keeper *keeper = *list;
    if (keeper)
        *list = keeper->next;
    return keeper;
}

static bool stop_keepers(struct keeper *keepers)
{
    bool ok = true;
    for (struct keeper *next; keepers; keepers = next) {
        next = keepers->next;
        ok &= keeper_stop(keepers);
    }
    return ok;
}

/* A file with a mistake changes nothing. False if a filter could not be started, too. */
static bool load(struct server *server, const char *path)
{
    struct section *sections;
    if (!config_read(&sections, path))
        return false;
    bool ok = true;
    struct keeper *keepers = NULL;
    struct keeper **end = &keepers;
    for (const struct section *section = sections; section; section = section->next) {
        struct keeper *keeper = take_keeper(&server->keepers, section->name);
        if (keeper)
            keeper_reconfigure(keeper, &section->options);
        else
            keeper = keeper_start(&section->options);
        ok &= keeper != NULL;
        if (keeper) {
            *end = keeper;
            end = &keeper->next;
        }
    }
    *end = NULL;
    stop_keepers(server->keepers);
    config_free(server->sections);
    *server = (struct server){sections, keepers};
    return ok;
}

static void reload(struct server *server, const char *path)
{
    sd_notify(0, "RELOADING=1");
    if (load(server, path))
        printf("Reloaded %s.\n", shown(path).text);
    else
        complain("the reload failed; the filters that were being served still are.");
    sd_notify(0, "READY=1");
}

int command_serve(const struct options *options)
{
    const char *path = options->keys[0];
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN); /* a log that nobody reads is no reason to stop */
    setvbuf(stdout, NULL, _IOLBF, 0);
    setvbuf(stderr, NULL, _IOLBF, 0);

    struct server server = {0};
    bool ok = load(&server, path);
    if (ok) {
        printf("Serving the filters of %s.\n", shown(path).text);
        sd_notify(0, "READY=1");
    }
    for (int number = 0; ok && number != SIGINT && number != SIGTERM;) {
        if (number == SIGHUP)
            reload(&server, path);
        for (struct keeper *keeper = server.keepers; keeper; keeper = keeper->next)
            keeper_step(keeper);
        number = sigtimedwait(&signals, NULL, &(struct timespec){.tv_nsec = STEP_MS * 1000000L});
    }
    sd_notify(0, "STOPPING=1");
    ok &= stop_keepers(server.keepers);
    config_free(server.sections);
    return ok ? EXIT_OK : EXIT_ERROR;
}
