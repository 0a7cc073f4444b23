/* The replicator sleeps on a futex, where workers can wake it. A socket cannot, so input on this
 * one raises SIGIO, which is let in only during that sleep. */
#include "fleet/news.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct shmbloom_replica *sleeper;

/* The ring, which only stores and wakes, ends a sleep that has not quite begun. */
static void wake(int number)
{
    (void)number;
    int error = errno;
    shmbloom_replica_ring(sleeper); /* NOLINT(bugprone-signal-handler,cert-sig30-c) */
    errno = error;
}

static void mask_input(int how)
{
    sigset_t input;
    sigemptyset(&input);
    sigaddset(&input, SIGIO);
    sigprocmask(how, &input, NULL);
}

bool news_subscribe(struct link *link, const char *name, struct shmbloom_replica *replica)
{
    sleeper = replica;
    mask_input(SIG_BLOCK);
    sigaction(SIGIO, &(struct sigaction){.sa_handler = wake}, NULL);
    if (!link_open(link) || !link_run(link, "SUBSCRIBE" STORE_KEY("news"), name))
        return false;
    int fd = link->context->fd;
    return (fcntl(fd, F_SETOWN, getpid()) == 0 &&
            fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_ASYNC) == 0) ||
           link_fail(link, strerror(errno));
}

void news_await(struct shmbloom_replica *replica, int64_t timeout_ms)
{
    mask_input(SIG_UNBLOCK);
    shmbloom_replica_await(replica, timeout_ms);
    mask_input(SIG_BLOCK);
}

/* "GENERATION FLOOR AFTER INDEX ", and then any bytes. The text ends with a NUL. */
bool news_parse(struct news *news, const char *text, size_t len)
{
    char *at;
    *news = (struct news){.generation = strtoull(text, &at, 16)};
    news->floor = strtoll(at, &at, 10);
    news->after = strtoll(at, &at, 10);
    news->entry.index = strtoll(at, &at, 10);
    if (*at != ' ')
        return false;
    news->entry.bytes = at + 1;
    news->entry.len = len - (size_t)(news->entry.bytes - text);
    return news->generation;
}

bool news_read(struct link *link, bool (*take)(void *context, const struct news *news),
               void *context)
{
    bool is_wanted = false;
    for (redisReply *message; (message = link_poll(link)); freeReplyObject(message)) {
        const redisReply *text = message->type == REDIS_REPLY_ARRAY && message->elements == 3
                                     ? message->element[2]
                                     : NULL;
        struct news news;
        if (text && text->str && news_parse(&news, text->str, text->len))
            is_wanted |= take(context, &news);
    }
    return is_wanted;
}
