#include "input/input.h"

#include "common/clock.h"
#include "common/human.h"
#include "common/stop.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define IDLE_MS 100

/* A scan may take any time, but one that sends nothing for this long has hung. */
#define LONGEST_SILENCE_MS (INT64_C(30) * 60 * 1000)

/* Never 0, which would mean "now" or "not known". */
static int64_t ms_of(struct statx_timestamp time)
{
    int64_t ms = time.tv_sec * 1000 + time.tv_nsec / 1000000;
    return ms ? ms : -1;
}

static bool examine(int fd, struct statx *status)
{
    return statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS, status) == 0;
}

static bool open_file(struct input *input, const char *path)
{
    bool standard = !path || strcmp(path, "-") == 0;
    input->label = shown(standard ? "standard input" : path);
    /* O_NONBLOCK, so that the wait for a FIFO's writer obeys the timeout too. */
    input->fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)
                         : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct statx status;
    if (input->fd < 0 || !examine(input->fd, &status))
        return complain("cannot open %s: %s.", input->label.text, strerror(errno));
    if (S_ISDIR(status.stx_mode))
        return complain("%s is a directory, not a file.", input->label.text);
    if (S_ISREG(status.stx_mode)) {
        input->is_file = true;
        input->size_bytes = status.stx_size;
        input->modified_ms = ms_of(status.stx_mtime);
        input->start = lseek(input->fd, 0, SEEK_CUR);
    }
    return true;
}

static bool open_decoder(struct input *input, const char *encoding)
{
    input->decoder = iconv_open("UTF-8", encoding);
    if ((intptr_t)input->decoder == -1)
        return complain("--encoding: \"%s\" is not known.\n"
                        "`iconv -l` lists the names; Windows saves UTF-16 or windows-1252.",
                        shown(encoding).text);
    input->raw = malloc(INPUT_READ_BYTES);
    return input->raw || complain("out of memory.");
}

bool input_open(struct input *input, const struct input_options *options)
{
    *input = (struct input){.options = *options, .fd = -1, .label = {"the command's output"}};
    bool ok = (options->command || open_file(input, options->path)) &&
              (!options->encoding || open_decoder(input, options->encoding));
    if (!ok)
        input_close(input);
    return ok;
}

bool input_start(struct input *input)
{
    input->began_ms = input->heard_ms = monotonic_now_ms();
    input->read_bytes = input->raw_len = 0;
    if (input->raw)
        iconv(input->decoder, NULL, NULL, NULL, NULL);
    if (input->is_file)
        lseek(input->fd, input->start, SEEK_SET);
    char *const *command = input->options.command;
    if (command && (input->fd = child_start(&input->child, command)) < 0)
        return complain("cannot run %s: %s.\n"
                        "The command runs without a shell; for one, use: -- sh -c '...'",
                        shown(command[0]).text, strerror(-input->fd));
    return true;
}

static bool may_go_on(const struct input *input)
{
    int64_t timeout_ms = input->options.timeout_ms;
    if (stop_signal)
        return complain("interrupted by SIG%s.", sigabbrev_np(stop_signal));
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

static bool command_succeeded(struct input *input)
{
    int status = 0;
    while (input->child.pid && !child_has_ended(&input->child, &status)) {
        if (!may_go_on(input))
            return false;
        usleep(500);
    }
    if (!may_go_on(input))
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

static ssize_t read_raw(struct input *input, char *to, size_t room)
{
    if (!may_go_on(input))
        return INPUT_FAILED;
    if (!input->is_file && poll(&(struct pollfd){input->fd, POLLIN, 0}, 1, IDLE_MS) <= 0)
        return INPUT_IDLE;
    ssize_t got = read(input->fd, to, room);
    if (got < 0 && (errno == EINTR || errno == EAGAIN))
        return INPUT_IDLE;
    if (got < 0) {
        complain("cannot read %s: %s.", input->label.text, strerror(errno));
        return INPUT_FAILED;
    }
    input->read_bytes += (size_t)got;
    input->heard_ms = monotonic_now_ms();
    return got > 0 || command_succeeded(input) ? got : INPUT_FAILED;
}

static ssize_t read_decoded(struct input *input, char *to)
{
    size_t room = INPUT_READ_BYTES;
    for (bool ended = false;;) {
        char *from = input->raw;
        /* At the end, a decoder may still hold a letter back in case an accent follows. */
        bool invalid = iconv(input->decoder, ended ? NULL : &from, &input->raw_len, &to, &room) ==
                           (size_t)-1 &&
                       errno == EILSEQ;
        memmove(input->raw, from, input->raw_len);
        if (room < INPUT_READ_BYTES)
            return (ssize_t)(INPUT_READ_BYTES - room);
        if (invalid || ended)
            return input->raw_len ? INPUT_UNDECODABLE : 0;
        ssize_t got =
            read_raw(input, input->raw + input->raw_len, INPUT_READ_BYTES - input->raw_len);
        if (got < 0)
            return got;
        input->raw_len += (size_t)got;
        ended = got == 0;
    }
}

ssize_t input_read(struct input *input, char *to)
{
    return input->raw ? read_decoded(input, to) : read_raw(input, to, INPUT_READ_BYTES);
}

bool input_held_still(const struct input *input)
{
    struct statx status;
    if (!input->is_file || (examine(input->fd, &status) && status.stx_size == input->size_bytes &&
                            ms_of(status.stx_mtime) == input->modified_ms))
        return true;
    return complain("%s changed while it was being read.\n"
                    "Wait until it is complete, or write it under another name and rename it.",
                    input->label.text);
}

void input_close(struct input *input)
{
    child_stop(&input->child);
    if (input->fd >= 0)
        close(input->fd);
    if (input->raw)
        iconv_close(input->decoder);
    free(input->raw);
}
