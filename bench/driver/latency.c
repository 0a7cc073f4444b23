#include "latency.h"

#include "support.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#define LONGEST_NS 1000000
#define LEAST_REBUILDS 2

struct signals {
    atomic_bool started, checking, stop;
};

static void rebuild(struct entrant *who, const struct sizing *sizing)
{
    who->calls->begin(who->self, sizing);
    entrant_feed(who, PASS_LOAD, 0, sizing->capacity);
    who->calls->commit(who->self);
}

static void be_the_load(const struct latency_load *load, struct signals *signals)
{
    support_pin(1);
    signals->started = true;
    while (!signals->checking)
        continue;
    uint64_t end_ns = support_now_ns() + load->least_ms * 1000000;
    for (int done = 0; load->rebuilt && (done < LEAST_REBUILDS || support_now_ns() < end_ns);
         done++)
        rebuild(load->rebuilt, &load->sizing);
    while (support_now_ns() < end_ns)
        continue;
}

static void count_times(struct entrant *who, const struct key_list *list, uint64_t *histogram,
                        struct signals *signals)
{
    pass_function *check = who->calls->passes[PASS_CHECK];
    while (!signals->started)
        continue;
    for (size_t i = 0; !signals->stop; i = (i + 1) % list->count) {
        uint64_t began_ns = support_now_ns();
        contender_wait();
        check(who->self, &list->keys[i], 1);
        contender_wait();
        uint64_t took_ns = support_now_ns() - began_ns;
        histogram[MIN(took_ns, LONGEST_NS)]++;
        if (i == 0)
            signals->checking = true;
    }
}

static uint64_t quantile(const uint64_t *histogram, uint64_t per_thousand)
{
    uint64_t total = 0, ns = 0;
    for (size_t i = 0; i <= LONGEST_NS; i++)
        total += histogram[i];
    for (uint64_t seen = histogram[0]; seen * 1000 < total * per_thousand;)
        seen += histogram[++ns];
    return ns;
}

/* Both sides are children, so that the driver sees either of them fail. */
struct latency latency_run(struct entrant *who, const struct key_list *list,
                           const struct latency_load *load)
{
    size_t histogram_bytes = (LONGEST_NS + 1) * sizeof(uint64_t);
    uint64_t *histogram = support_shared(histogram_bytes);
    struct signals *signals = support_shared(sizeof *signals);
    if (!support_fork()) {
        support_pin(0);
        count_times(who, list, histogram, signals);
        _exit(EXIT_SUCCESS);
    }
    if (!support_fork()) {
        be_the_load(load, signals);
        signals->stop = true;
        _exit(EXIT_SUCCESS);
    }
    support_reap();
    support_reap();
    struct latency latency = {quantile(histogram, 500), quantile(histogram, 990),
                              quantile(histogram, 999)};
    munmap(histogram, histogram_bytes);
    munmap(signals, sizeof *signals);
    return latency;
}
