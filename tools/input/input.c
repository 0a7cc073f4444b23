#include "input/input.h"

#include "common/clock.h"
#include "common/human.h"
#include "common/stop.h"
#include "input/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define IDLE_MS 100

/* A scan may take any time, but one that sends nothing for this long has hung. */
#define LONGEST_SILENCE_MS (INT64_C(30) * 60 * 1000)

/* Never 0, which would mean "now" or "not known". */
static int64_t ms_of(struct timespec time)
{
    int64_t ms = time.tv_sec * 1000 + time.tv_nsec / 1000000;
    return ms ? ms : -1;
}

static bool open_file(struct input *input, const char *path)
{
    bool standard = !path || strcmp(path, "-") == 0;
    input->label = shown(standard ? "standard input" : path);
    /* O_NONBLOCK, so that the wait for a FIFO's writer obeys the timeout too. */
    input->fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
                         : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (input->fd < 0 || fstat(input->fd, &status) != 0)
        return complain("cannot open %s: %s.", input->label.text, strerror(errno));
    if (S_ISDIR(status.st_mode))
        return complain("%s is a directory, not a file.", input->label.text);
    if (S_ISREG(status.st_mode)) {
        input->is_file = true;
        input->size_bytes = (uint64_t)status.st_size;
        input->modified_ms = ms_of(status.st_mtim);
        input->start = lseek(input->fd, 0, SEEK_CUR);
    }
    return true;
}

bool input_open(struct input *input, const struct input_options *options)
{
    *input = (struct input){
        .options = *options, .fd = -1, .unpacked_fd = -1, .label = {"the command's output"}};
    bool ok = options->command || open_file(input, options->path);
    if (!ok)
        input_close(input);
    return ok;
}

static void stop_unpacking(struct input *input)
{
    child_stop(&input->unpacker);
    if (input->unpacked_fd >= 0)
        close(input->unpacked_fd);
    input->unpacked_fd = -1;
}

bool input_start(struct input *input)
{
    input->began_ms = input->heard_ms = monotonic_now_ms();
    stop_unpacking(input);
    if (input->is_file)
        lseek(input->fd, input->start, SEEK_SET);
    char *const *command = input->options.command;
    if (command && (input->fd = child_start(&input->child, command)) < 0)
        return complain("cannot run %s: %s.\n"
                        "The command runs without a shell; for one, use: -- sh -c '...'",
                        shown(command[0]).text, strerror(-input->fd));
    return true;
}

bool input_may_go_on(const struct input *input)
{
    int64_t timeout_ms = input->options.timeout_ms;
    if (stop_signal)
        return complain("interrupted by %s.", stop_signal_name());
    if (timeout_ms && monotonic_now_ms() - input->began_ms > timeout_ms)
        return complain("the source timed out: it had not finished after %s.\n"
                        "Raise --timeout if it needs longer.",
                        human_duration((uint64_t)timeout_ms).text);
    if (input->options.is_source && !input->options.has_timeout && !input->is_file &&
        monotonic_now_ms() - input->heard_ms > LONGEST_SILENCE_MS)
        return complain("the source timed out: it has sent nothing for %s.\n"
                        "Give --timeout if it needs longer.",
                        human_duration(LONGEST_SILENCE_MS).text);
    return true;
}

static bool await_end(const struct input *input, struct child *child, int *status)
{
    *status = 0;
    while (child->pid && !child_has_ended(child, status)) {
        if (!input_may_go_on(input))
            return false;
        usleep(500);
    }
    return input_may_go_on(input);
}

/* An unpacker that exits with an error has said why. */
static bool unpacker_succeeded(struct input *input)
{
    int status;
    if (!await_end(input, &input->unpacker, &status))
        return false;
    if (WIFSIGNALED(status))
        return complain("%s: the process that unpacks it was killed by signal %d (%s).",
                        input->label.text, WTERMSIG(status), strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status) == 0;
}

static bool command_succeeded(struct input *input)
{
    int status;
    if (!await_end(input, &input->child, &status))
        return false;
    if (WIFSIGNALED(status))
        return complain("the source command %s was killed by signal %d (%s).",
                        shown(input->options.command[0]).text, WTERMSIG(status),
                        strsignal(WTERMSIG(status)));
    if (WEXITSTATUS(status) != 0)
        return complain("the source command %s failed with exit status %d.",
                        shown(input->options.command[0]).text, WEXITSTATUS(status));
    return true;
}

ssize_t input_read(struct input *input, char *to, size_t room)
{
    if (!input_may_go_on(input))
        return INPUT_FAILED;
    int fd = input->unpacked_fd >= 0 ? input->unpacked_fd : input->fd;
    bool may_block = !input->is_file || fd != input->fd;
    if (may_block && poll(&(struct pollfd){fd, POLLIN, 0}, 1, IDLE_MS) <= 0)
        return INPUT_IDLE;
    ssize_t got = read(fd, to, room);
    if (got < 0 && (errno == EINTR || errno == EAGAIN))
        return INPUT_IDLE;
    if (got < 0) {
        complain("cannot read %s: %s.", input->label.text, strerror(errno));
        return INPUT_FAILED;
    }
    input->heard_ms = monotonic_now_ms();
    return got > 0 || (unpacker_succeeded(input) && command_succeeded(input)) ? got : INPUT_FAILED;
}

bool input_unpack(struct input *input, const char *head, size_t len)
{
    if (input->unpacked_fd >= 0)
        return complain(
            "%s: it holds another compressed file.\nUnpack it once, and give that file.",
            input->label.text);
    input->unpacked_fd =
        unpack_start(&input->unpacker, &(struct packed){input->label.text, head, len, input->fd});
    return input->unpacked_fd >= 0 ||
           complain("%s: cannot unpack it: %s.", input->label.text, strerror(-input->unpacked_fd));
}

double input_share_read(const struct input *input)
{
    /* An unpacker shares the file's position. */
    return input->size_bytes ? (double)lseek(input->fd, 0, SEEK_CUR) / (double)input->size_bytes
                             : 0;
}

bool input_held_still(const struct input *input)
{
    struct stat status;
    if (!input->is_file ||
        (fstat(input->fd, &status) == 0 && (uint64_t)status.st_size == input->size_bytes &&
         ms_of(status.st_mtim) == input->modified_ms))
        return true;
    return complain("%s changed while it was being read.\n"
                    "Wait until it is complete, or write it under another name and rename it.",
                    input->label.text);
}

void input_close(struct input *input)
{
    stop_unpacking(input);
    child_stop(&input->child);
    if (input->fd >= 0)
        close(input->fd);
}
