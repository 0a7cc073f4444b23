/* The follower wakes sleepers through a futex, which an event loop cannot watch. So the worker
 * polls, for all of its waiters at once: at the end of each pass of the loop that has brought new
 * ones, and then on a timer. That is a timerfd, since an answer often takes a tenth of a
 * millisecond, and nginx's own timers count whole ones at best. */
#include "ngx_http_shmbloom_waiters.h"

#include <ngx_event.h>
#include <sys/timerfd.h>

/* The pause between polls grows by a quarter for as long as no answer comes. */
#define SHORTEST_PAUSE_NS 100000
#define LONGEST_PAUSE_NS 2000000

/* After a reload, an old worker exits as soon as it has none of nginx's timers, whatever requests
 * it has. So one of those is set too while there are waiters. */
#define STAY_ALIVE_MS 1000

static ngx_queue_t waiters = {&waiters, &waiters}; /* oldest first */
static ngx_connection_t *timer;
static long pause_ns = SHORTEST_PAUSE_NS;

static struct ngx_http_shmbloom_waiter *waiter_of(ngx_queue_t *link)
{
    return ngx_queue_data(link, struct ngx_http_shmbloom_waiter, link);
}

/* Move the waiters that have a final answer to `answered`. While one is pending, the later ones of
 * its filter are too, and need no look. Those that are new share a ticket, and so one question. */
static void collect_answers(ngx_queue_t *answered)
{
    const struct ngx_http_shmbloom_waiter *pending = NULL;
    bool pending_is_new = false;
    for (ngx_queue_t *link = waiters.next, *next; link != &waiters; link = next) {
        struct ngx_http_shmbloom_waiter *waiter = waiter_of(link);
        bool is_new = !waiter->has_ticket;
        next = link->next;
        waiter->has_ticket = true;
        if (pending && pending->lookup.filter == waiter->lookup.filter &&
            is_new == pending_is_new) {
            if (is_new)
                waiter->ticket = pending->ticket;
            continue;
        }
        unsigned answer = ngx_http_shmbloom_confirm(&waiter->lookup, &waiter->ticket);
        if (answer == SHMBLOOM_UNCONFIRMED) {
            pending = waiter;
            pending_is_new = is_new;
        } else {
            waiter->answer = answer;
            ngx_queue_remove(link);
            ngx_queue_insert_tail(answered, link);
        }
    }
}

/* Setting a timerfd also makes it unreadable again, so it is never read. */
static void schedule_poll(bool had_answers)
{
    bool is_idle = ngx_queue_empty(&waiters);
    pause_ns = had_answers || is_idle ? SHORTEST_PAUSE_NS
                                      : ngx_min(pause_ns + pause_ns / 4, LONGEST_PAUSE_NS);
    timerfd_settime(timer->fd, 0, &(struct itimerspec){.it_value.tv_nsec = is_idle ? 0 : pause_ns},
                    NULL);
    if (!is_idle)
        ngx_add_timer(timer->read, STAY_ALIVE_MS);
    else if (timer->read->timer_set)
        ngx_del_timer(timer->read);
}

static void poll_waiters(ngx_event_t *event)
{
    (void)event;
    ngx_queue_t answered;
    ngx_queue_init(&answered);
    collect_answers(&answered);
    schedule_poll(!ngx_queue_empty(&answered));
    while (!ngx_queue_empty(&answered)) {
        struct ngx_http_shmbloom_waiter *waiter = waiter_of(ngx_queue_head(&answered));
        ngx_http_shmbloom_stop_waiting(waiter);
        waiter->on_answer(waiter);
    }
}

static bool open_timer(ngx_log_t *log)
{
    int fd = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (fd < 0) {
        ngx_log_error(NGX_LOG_ALERT, log, ngx_errno, "shmbloom: timerfd_create() failed");
        return false;
    }
    timer = ngx_get_connection(fd, log);
    if (!timer) {
        close(fd);
        return false;
    }
    timer->read->log = timer->write->log = log;
    timer->read->handler = poll_waiters;
    timer->write->handler = poll_waiters;
    if (ngx_handle_read_event(timer->read, 0) != NGX_OK)
        ngx_http_shmbloom_close_timer(NULL);
    return timer;
}

void ngx_http_shmbloom_close_timer(ngx_cycle_t *cycle)
{
    (void)cycle;
    if (timer)
        ngx_close_connection(timer);
    timer = NULL;
}

bool ngx_http_shmbloom_wait(struct ngx_http_shmbloom_waiter *waiter)
{
    if (!timer && !open_timer(ngx_cycle->log))
        return false;
    ngx_queue_insert_tail(&waiters, &waiter->link);
    ngx_post_event(timer->read, &ngx_posted_events);
    return true;
}

void ngx_http_shmbloom_stop_waiting(struct ngx_http_shmbloom_waiter *waiter)
{
    if (!waiter->link.next)
        return;
    ngx_queue_remove(&waiter->link);
    waiter->link.next = NULL;
}
