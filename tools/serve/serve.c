/* shmbloom serve: a keeper for each section, and the signals that change them. */
#include "serve/serve.h"
#include "serve/change.h"
#include "serve/config.h"
#include "serve/keeper.h"

#include <signal.h>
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

static bool stop_keepers(struct keeper *keepers, bool for_good)
{
    bool ok = true;
    for (struct keeper *next; keepers; keepers = next) {
        next = keepers->next;
        ok &= keeper_stop(keepers, for_good);
    }
    return ok;
}

static const struct options *find_options(const struct section *sections, const char *name)
{
    while (sections && strcmp(sections->name, name) != 0)
        sections = sections->next;
    return sections ? &sections->options : NULL;
}

/* Whether the file has no mistake, and asks nothing that cannot be done. What a section that is
 * being served asked for already is not questioned again. */
static bool check(struct config config, const struct section *served)
{
    bool ok = !config.mistakes;
    for (struct section *section = config.sections; section; section = section->next) {
        const struct options *before = find_options(served, section->name);
        if (before)
            change_restore_defaults(before, &section->options);
        if (!before || change_is_of_shape(before, &section->options))
            ok &= change_is_possible(&section->options);
    }
    return ok;
}

/* A keeper whose section has changed is replaced, and its filter stays. */
static struct keeper *keep(struct keeper *keeper, const struct options *options)
{
    const struct options *before = keeper ? keeper->options : NULL;
    if (keeper && change_is_none(before, options)) {
        keeper->options = options;
        keeper->attaching.retry_ms = 0;
        if (keeper->loading.failures)
            keeper->loading.retry_ms = keeper->loading.failures = 0;
        return keeper;
    }
    bool is_outdated =
        keeper && (keeper->schedule.is_outdated || change_needs_rebuild(before, options));
    if (keeper)
        keeper_stop(keeper, change_is_of_folder(before, options));
    if ((keeper = keeper_start(options)))
        keeper->schedule.is_outdated = is_outdated;
    return keeper;
}

static void serve_sections(struct server *server, struct section *sections)
{
    struct keeper *keepers = NULL;
    struct keeper **end = &keepers;
    for (const struct section *section = sections; section; section = section->next)
        if ((*end = keep(take_keeper(&server->keepers, section->name), &section->options)))
            end = &(*end)->next;
    *end = NULL;
    stop_keepers(server->keepers, true);
    config_free(server->sections);
    *server = (struct server){sections, keepers};
}

/* A mistake in one section must not stop every write of the host, so only a file of which nothing
 * can be served ends serve. */
static bool start(struct server *server, const char *path)
{
    struct config config = config_read(path);
    check(config, NULL);
    serve_sections(server, config.sections);
    bool serves_some = !config.sections && !config.mistakes;
    for (const struct keeper *keeper = server->keepers; keeper; keeper = keeper->next)
        serves_some |= keeper_is_serving(keeper);
    if (serves_some && config.mistakes)
        complain("the sections that have a mistake are not served; the others are.");
    return serves_some;
}

/* A file that does not pass the check changes nothing. */
static void reload(struct server *server, const char *path)
{
    sd_notify(0, "RELOADING=1");
    struct config config = config_read(path);
    if (check(config, server->sections)) {
        serve_sections(server, config.sections);
        printf("Reloaded %s.\n", shown(path).text);
    } else {
        config_free(config.sections);
        complain("the reload failed; the filters that were being served still are.");
    }
    sd_notify(0, "READY=1");
}

bool serve_check(const char *path)
{
    struct config config = config_read(path);
    bool ok = check(config, NULL);
    config_free(config.sections);
    if (ok)
        printf("%s is valid.\n", shown(path).text);
    return ok;
}

bool serve_run(const char *path)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGQUIT); /* which is how the php-fpm image is stopped */
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGXFSZ, SIG_IGN); /* a write that is too large is reported like any other */
    signal(SIGPIPE, SIG_IGN); /* a log that nobody reads is no reason to stop */
    setvbuf(stdout, NULL, _IOLBF, 0);
    setvbuf(stderr, NULL, _IOLBF, 0);

    struct server server = {0};
    bool ok = start(&server, path);
    if (ok) {
        printf("Serving the filters of %s.\n", shown(path).text);
        sd_notify(0, "READY=1");
    }
    for (int number = 0; ok && (number <= 0 || number == SIGHUP);) {
        if (number == SIGHUP)
            reload(&server, path);
        for (struct keeper *keeper = server.keepers; keeper; keeper = keeper->next)
            keeper_step(keeper);
        number = sigtimedwait(&signals, NULL, &(struct timespec){.tv_nsec = STEP_MS * 1000000L});
    }
    sd_notify(0, "STOPPING=1");
    ok &= stop_keepers(server.keepers, false);
    config_free(server.sections);
    return ok;
}
