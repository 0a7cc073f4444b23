/* libbloom: a textbook filter in private memory. It has no batch calls. */
#include "contender.h"
#include "support.h"

#include <bloom.h>
#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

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

/* Set each bit with the chance that `keys` adds would give it. Each binary digit of that chance,
 * from the lowest, either ORs or ANDs in a random word. libbloom has no call to load bits. */
static void pad(void *self, uint64_t keys)
{
    struct bloom *filter = self;
    long share = lround(-expm1(-filter->hashes * (double)keys / filter->bits) * 1024);
    uint64_t turn = 0;
    for (int at = 0; at + 8 <= filter->bytes; at += 8) {
        uint64_t word = 0, before;
        for (int digit = 0; digit < 10; digit++)
            word = share >> digit & 1 ? word | support_mix(++turn) : word & support_mix(++turn);
        memcpy(&before, filter->bf + at, 8);
        word |= before;
        memcpy(filter->bf + at, &word, 8);
    }
}

EACH_KEY(add, bloom_add(self, key->data, (int)key->len))
EACH_KEY(check, bloom_check(self, key->data, (int)key->len))
EACH_KEY(check_waiting, (contender_wait(), bloom_check(self, key->data, (int)key->len)))

const struct contender contender_libbloom = {
    make, begin, NULL, bytes, {add, add, add, check, check_waiting, check}, pad,
};
