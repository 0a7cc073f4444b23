#include "input/child.h"

#include "common/message.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define PIPE_BYTES (1 << 20)
#define GRACE_MS 500

static bool in_foreground(void)
{
    int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (terminal < 0)
        return false;
    bool foreground = tcgetpgrp(terminal) == getpgrp();
    close(terminal);
    return foreground;
}

static bool open_pipe(int ends[2])
{
    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
    /* If this was inherited as ignored, there would be no status to wait for. */
    signal(SIGCHLD, SIG_DFL);
    return true;
}

/* What a call that starts a child returns. */
static int end_to_read(struct child *child, const int ends[2], int error)
{
    close(ends[1]);
    if (!error)
        return ends[0];
    close(ends[0]);
    child->pid = 0;
    return -error;
}

int child_start(struct child *child, char *const *command)
{
    int ends[2];
    if (!open_pipe(ends))
        return -errno;

    /* A group of its own lets a timeout end a whole pipeline. But only a terminal's foreground
     * group can ask for a password. */
    child->own_group = !in_foreground();
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_init(&attributes);
    sigset_t usual;
    sigemptyset(&usual);
    sigaddset(&usual, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &usual);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF |
                                              (child->own_group ? POSIX_SPAWN_SETPGROUP : 0));
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    if (!error)
        error = posix_spawnp(&child->pid, command[0], &actions, &attributes, command, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return end_to_read(child, ends, error);
}

int child_fork(struct child *child, bool (*work)(const void *context, int to), const void *context)
{
    int ends[2];
    if (!open_pipe(ends))
        return -errno;
    *child = (struct child){.pid = fork()};
    if (child->pid)
        return end_to_read(child, ends, child->pid < 0 ? errno : 0);
    close(ends[0]);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGTERM, SIG_DFL);
    signal(SIGINT, SIG_IGN); /* the parent gets it too, and ends this process */
    signal(SIGPIPE, SIG_DFL);
    _exit(work(context, ends[1]) ? EXIT_OK : EXIT_ERROR);
}

bool child_has_ended(struct child *child, int *status)
{
    if (waitpid(child->pid, status, WNOHANG) <= 0)
        return false;
    child->pid = 0;
    return true;
}

/* Leaves it a zombie, so that the number of its group cannot yet pass to another. */
static bool has_exited(pid_t pid)
{
    siginfo_t exit = {0};
    return waitid(P_PID, (id_t)pid, &exit, WEXITED | WNOHANG | WNOWAIT) != 0 || exit.si_pid;
}

void child_stop(struct child *child)
{
    if (!child->pid)
        return;
    pid_t target = child->own_group ? -child->pid : child->pid;
    kill(target, SIGTERM);
    for (int waited_ms = 0; waited_ms < GRACE_MS && !has_exited(child->pid); waited_ms++)
        usleep(1000);
    kill(target, SIGKILL);
    waitpid(child->pid, NULL, 0);
    child->pid = 0;
}
