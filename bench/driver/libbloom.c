/* libbloom: a textbook filter in private memory. It has no batch calls. */
#include "contender.h"
#include "support.h"

#include <bloom.h>
#include <err.h>
#include <stdlib.h>

static void *make(const char *argument)
{
    (void)argument;
    return support_zeroed(sizeof(struct bloom));
}

static void begin(void *self, const struct sizing *sizing)
{
    bloom_free(self);
    if (bloom_init(self, (int)sizing->capacity, sizing->error_rate) || bloom_reset(self))
        errx(EXIT_FAILURE, "libbloom refuses this size");
}

static uint64_t bytes(void *self)
{
    return (uint64_t)((struct bloom *)self)->bytes;
}

EACH_KEY(add, bloom_add(self, key->data, (int)key->len))
EACH_KEY(check, bloom_check(self, key->data, (int)key->len))
EACH_KEY(check_waiting, (contender_wait(), bloom_check(self, key->data, (int)key->len)))

const struct contender contender_libbloom = {
    make, begin, NULL, bytes, {add, add, add, check, check_waiting, check},
};
