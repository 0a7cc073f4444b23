#include "input/progress.h"

#include "common/clock.h"
#include "common/human.h"

#include <unistd.h>

#define INTERVAL_MS 200

/* The share that is done, or 0 if that is not known. */
static double share_done(const struct progress *progress, const struct input *input, uint64_t keys)
{
    if (input->size_bytes)
        return input_share_read(input);
    return progress->expected_keys ? (double)keys / (double)progress->expected_keys : 0;
}

void progress_update(struct progress *progress, const struct input *input, uint64_t keys)
{
    if (!progress->verb)
        return;
    int64_t elapsed_ms = monotonic_now_ms() - input->began_ms;
    /* Before the first key, a command may be asking for a password. */
    if (elapsed_ms - progress->shown_ms < INTERVAL_MS || keys == 0)
        return;
    progress->shown_ms = elapsed_ms;
    if (!isatty(STDERR_FILENO) || isatty(input->fd))
        return;

    char eta[96] = "";
    double done = share_done(progress, input, keys);
    if (done > 0 && done < 1)
        snprintf(eta, sizeof eta, ", %d%%, ETA %s", (int)(done * 100),
                 human_duration((uint64_t)((double)elapsed_ms * (1 - done) / done)).text);
    char line[256];
    snprintf(line, sizeof line, "%s: %s, %s keys/s%s", progress->verb, human_many(keys, "key").text,
             human_count(keys * 1000 / (uint64_t)elapsed_ms).text, eta);
    message_status(line);
}
