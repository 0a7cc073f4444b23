/* Integers as keys: their decimal text. */
#include "shmbloom.h"

#include <endian.h>
#include <string.h>

#define BATCH_KEYS 256
#define E8 UINT64_C(100000000)

/* The eight digits of a number below 10^8, the first in the lowest byte. Each step splits every
 * field in two at once, dividing by a multiplication and a shift. */
static uint64_t eight_digits(uint64_t value)
{
    uint64_t fours = value / 10000 | (value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & UINT64_C(0x0000007f0000007f);
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & UINT64_C(0x000f000f000f000f);
    return tens | (twos - tens * 10) << 8;
}

static void store_digits(char *to, uint64_t digits)
{
    uint64_t text = htole64(digits | UINT64_C(0x3030303030303030));
    memcpy(to, &text, sizeof text);
}

/* Write the text so that it ends at `end`, and return its start. */
static char *write_decimal(uint64_t value, char *end)
{
    char *at = end - 8;
    for (; value >= E8; value /= E8, at -= 8)
        store_digits(at, eight_digits(value % E8));
    uint64_t digits = eight_digits(value);
    store_digits(at, digits);
    return at + __builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
}

static struct shmbloom_key key_of(uint64_t magnitude, bool negative, char *space)
{
    char *end = space + SHMBLOOM_INT_KEY_BYTES;
    char *start = write_decimal(magnitude, end);
    if (negative)
        *--start = '-';
    return (struct shmbloom_key){start, (size_t)(end - start)};
}

struct shmbloom_key shmbloom_uint_key(uint64_t value, char space[SHMBLOOM_INT_KEY_BYTES])
{
    return key_of(value, false, space);
}

struct shmbloom_key shmbloom_int_key(int64_t value, char space[SHMBLOOM_INT_KEY_BYTES])
{
    return key_of(value < 0 ? -(uint64_t)value : (uint64_t)value, value < 0, space);
}

enum shmbloom_answer shmbloom_check_int(struct shmbloom *filter, int64_t key)
{
    char space[SHMBLOOM_INT_KEY_BYTES];
    struct shmbloom_key text = shmbloom_int_key(key, space);
    return shmbloom_check(filter, text.data, text.len);
}

enum shmbloom_answer shmbloom_check_uint(struct shmbloom *filter, uint64_t key)
{
    char space[SHMBLOOM_INT_KEY_BYTES];
    struct shmbloom_key text = shmbloom_uint_key(key, space);
    return shmbloom_check(filter, text.data, text.len);
}

int shmbloom_add_int(struct shmbloom *filter, int64_t key)
{
    char space[SHMBLOOM_INT_KEY_BYTES];
    struct shmbloom_key text = shmbloom_int_key(key, space);
    return shmbloom_add(filter, text.data, text.len);
}

int shmbloom_add_uint(struct shmbloom *filter, uint64_t key)
{
    char space[SHMBLOOM_INT_KEY_BYTES];
    struct shmbloom_key text = shmbloom_uint_key(key, space);
    return shmbloom_add(filter, text.data, text.len);
}

struct batch {
    struct shmbloom_key keys[BATCH_KEYS];
    char space[BATCH_KEYS][SHMBLOOM_INT_KEY_BYTES];
};

/* Convert as many as fit, and return how many. */
static size_t convert(struct batch *batch, const int64_t *values, size_t count)
{
    if (count > BATCH_KEYS)
        count = BATCH_KEYS;
    for (size_t i = 0; i < count; i++)
        batch->keys[i] = shmbloom_int_key(values[i], batch->space[i]);
    return count;
}

void shmbloom_check_many_int(struct shmbloom *filter, const int64_t *keys, size_t count,
                             uint8_t *answers)
{
    struct batch batch;
    for (size_t done = 0; done < count; done += BATCH_KEYS)
        shmbloom_check_many(filter, batch.keys, convert(&batch, keys + done, count - done),
                            answers + done);
}

int shmbloom_add_many_int(struct shmbloom *filter, const int64_t *keys, size_t count,
                          uint8_t *is_new)
{
    struct batch batch;
    int error = 0;
    for (size_t done = 0; !error && done < count; done += BATCH_KEYS)
        error = shmbloom_add_many(filter, batch.keys, convert(&batch, keys + done, count - done),
                                  is_new ? is_new + done : NULL);
    return error;
}

int shmbloom_rebuild_feed_int(struct shmbloom_rebuild *rebuild, const int64_t *keys, size_t count)
{
    struct batch batch;
    int error = 0;
    for (size_t done = 0; !error && done < count; done += BATCH_KEYS)
        error =
            shmbloom_rebuild_feed(rebuild, batch.keys, convert(&batch, keys + done, count - done));
    return error;
}
