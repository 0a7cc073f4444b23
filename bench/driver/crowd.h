/* Several workers on one filter. */
#ifndef BENCH_CROWD_H
#define BENCH_CROWD_H

#include "entrant.h"
#include "keys.h"

struct crowd {
    struct entrant *who;
    enum pass pass;
    bool some_adds; /* one key in a hundred is added instead */
    size_t workers;
    bool threads;   /* of one process, rather than forked */
    size_t warming; /* keys that each checks first */
};

/* Share out the keys. Returns the time from the first worker's start to the last one's end. */
uint64_t crowd_run(const struct crowd *crowd, const struct key_list *list);

#endif
