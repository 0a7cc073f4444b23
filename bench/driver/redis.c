/* Two filters in Redis: a textbook one in a bitmap, asked with one command a key, and BF.*.
 * The argument is a socket's path or HOST:PORT. Each uses one key of its own, which it deletes. */
#include "contender.h"
#include "support.h"

#define XXH_INLINE_ALL
#include <err.h>
#include <hiredis.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <xxhash.h>

#define MOST_HASHES 32

struct remote {
    redisContext *link;
    char key[48];
    uint64_t bits;
    size_t hashes;
    char *bitmap; /* filled here, and sent whole */
};

static redisReply *next_reply(struct remote *remote)
{
    void *received;
    if (redisGetReply(remote->link, &received) != REDIS_OK)
        errx(EXIT_FAILURE, "Redis: %s", remote->link->errstr);
    redisReply *reply = received;
    if (reply->type == REDIS_REPLY_ERROR)
        errx(EXIT_FAILURE, "Redis: %s", reply->str);
    return reply;
}

/* The next reply's number, or the sum of its numbers. */
static size_t next_sum(struct remote *remote)
{
    redisReply *reply = next_reply(remote);
    long long sum = reply->integer;
    for (size_t i = 0; i < reply->elements; i++)
        sum += reply->element[i]->integer;
    freeReplyObject(reply);
    return (size_t)sum;
}

#define ASK(remote, ...) (redisAppendCommand((remote)->link, __VA_ARGS__), next_sum(remote))

static void *connect_to(const char *address)
{
    struct remote *remote = support_zeroed(sizeof *remote);
    const char *colon = strchr(address, '/') ? NULL : strrchr(address, ':');
    char host[256];
    snprintf(host, sizeof host, "%.*s", colon ? (int)(colon - address) : 0, address);
    remote->link =
        colon ? redisConnect(host, (int)strtol(colon + 1, NULL, 10)) : redisConnectUnix(address);
    if (!remote->link || remote->link->err)
        errx(EXIT_FAILURE, "%s: %s", address, remote->link ? remote->link->errstr : "no memory");
    unsigned long long unique;
    if (getrandom(&unique, sizeof unique, 0) < 0)
        err(EXIT_FAILURE, "getrandom");
    snprintf(remote->key, sizeof remote->key, "shmbloom-bench-%016llx", unique);
    return remote;
}

static void delete_key(void *self)
{
    struct remote *remote = self;
    ASK(remote, "DEL %s", remote->key);
}

static void bitmap_begin(void *self, const struct sizing *sizing)
{
    struct remote *remote = self;
    double hashes = -log2(sizing->error_rate);
    remote->hashes = (size_t)fmin(ceil(hashes), MOST_HASHES);
    remote->bits = ((uint64_t)((double)sizing->capacity * hashes / M_LN2) / 8 + 1) * 8;
    free(remote->bitmap);
    remote->bitmap = support_zeroed(remote->bits / 8);
}

static uint64_t bit_of(const struct remote *remote, const struct shmbloom_key *key, size_t index)
{
    return support_below(XXH3_64bits_withSeed(key->data, key->len, index), remote->bits);
}

static size_t bitmap_put(struct remote *remote, const struct shmbloom_key *key)
{
    for (size_t i = 0; i < remote->hashes; i++) {
        uint64_t bit = bit_of(remote, key, i);
        remote->bitmap[bit / 8] = (char)(remote->bitmap[bit / 8] | 0x80 >> bit % 8);
    }
    return 0;
}

static void bitmap_commit(void *self)
{
    struct remote *remote = self;
    ASK(remote, "SET %s %b", remote->key, remote->bitmap, (size_t)remote->bits / 8);
}

static uint64_t bitmap_bytes(void *self)
{
    return ((struct remote *)self)->bits / 8;
}

static void bitmap_send(struct remote *remote, const struct shmbloom_key *key)
{
    char space[MOST_HASHES][SHMBLOOM_INT_KEY_BYTES];
    const char *words[2 + 3 * MOST_HASHES] = {"BITFIELD", remote->key};
    size_t lens[2 + 3 * MOST_HASHES] = {strlen(words[0]), strlen(words[1])};
    size_t count = 2;
    for (size_t i = 0; i < remote->hashes; i++) {
        struct shmbloom_key field[] = {
            {"GET", 3}, {"u1", 2}, shmbloom_uint_key(bit_of(remote, key, i), space[i])};
        for (size_t part = 0; part < 3; part++, count++) {
            words[count] = field[part].data;
            lens[count] = field[part].len;
        }
    }
    redisAppendCommandArgv(remote->link, (int)count, words, lens);
}

static size_t bitmap_check_many(void *self, const struct shmbloom_key *keys, size_t count)
{
    struct remote *remote = self;
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        bitmap_send(remote, &keys[i]);
    for (size_t i = 0; i < count; i++)
        found += next_sum(remote) == remote->hashes;
    return found;
}

EACH_KEY(bitmap_load, bitmap_put(self, key))
EACH_KEY(bitmap_check, bitmap_check_many(self, key, 1))

const struct contender contender_bitmap = {
    connect_to,
    bitmap_begin,
    bitmap_commit,
    bitmap_bytes,
    {bitmap_load, [PASS_CHECK] = bitmap_check, [PASS_CHECK_MANY] = bitmap_check_many},
    .close = delete_key,
};

/* The key expires in case the driver is killed. */
static void bf_begin(void *self, const struct sizing *sizing)
{
    struct remote *remote = self;
    delete_key(remote);
    ASK(remote, "BF.RESERVE %s %.12f %llu", remote->key, sizing->error_rate,
        (unsigned long long)sizing->capacity);
    ASK(remote, "EXPIRE %s 3600", remote->key);
}

static uint64_t bf_bytes(void *self)
{
    struct remote *remote = self;
    return ASK(remote, "BF.INFO %s SIZE", remote->key);
}

static size_t bf_many(struct remote *remote, const char *command, const struct shmbloom_key *keys,
                      size_t count)
{
    const char *words[2 + PASS_KEYS] = {command, remote->key};
    size_t lens[2 + PASS_KEYS] = {strlen(command), strlen(remote->key)};
    for (size_t i = 0; i < count; i++) {
        words[2 + i] = keys[i].data;
        lens[2 + i] = keys[i].len;
    }
    redisAppendCommandArgv(remote->link, (int)count + 2, words, lens);
    return next_sum(remote);
}

static size_t bf_load(void *self, const struct shmbloom_key *keys, size_t count)
{
    return bf_many(self, "BF.MADD", keys, count);
}

static size_t bf_check_many(void *self, const struct shmbloom_key *keys, size_t count)
{
    return bf_many(self, "BF.MEXISTS", keys, count);
}

static size_t bf_holds(struct remote *remote, const struct shmbloom_key *key)
{
    return ASK(remote, "BF.EXISTS %s %b", remote->key, key->data, key->len);
}

EACH_KEY(bf_check, bf_holds(self, key))

const struct contender contender_bf = {
    connect_to,
    bf_begin,
    NULL,
    bf_bytes,
    {bf_load, [PASS_CHECK] = bf_check, [PASS_CHECK_MANY] = bf_check_many},
    .close = delete_key,
};
