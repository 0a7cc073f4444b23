/* What a client sends to a listener. Its replies are well formed, and do not depend on how the
 * bytes were cut into reads. */
#include "fuzz.h"
#include "listen/client.h"

#include <hiredis.h>

#define GIVEN "fuzz-resp-given"
#define PASSWORD "secret"

/* No filter is ever made or opened: clients have no folder, and the given one is missing. */
static struct buffer converse(const uint8_t *data, size_t size, size_t piece, bool has_password)
{
    static const struct listen_options options = {.filters = GIVEN, .max_request_bytes = 1024};
    struct keyspace keyspace;
    require(keyspace_open(&keyspace, &(struct keyspace_settings){&options, .channel = -1}) == 0);
    struct client client = {&keyspace, has_password ? PASSWORD : NULL, has_password};
    for (size_t at = 0; at < size && !client.is_closing; at += piece) {
        buffer_append(&client.in, data + at, size - at < piece ? size - at : piece);
        require(client_run(&client) == CLIENT_NEEDS_INPUT);
    }
    struct buffer replies = client.out.buffer;
    client.out.buffer = (struct buffer){0};
    require(!replies.has_failed);
    client_free(&client);
    keyspace_close(&keyspace);
    return replies;
}

/* Debian 12's hiredis reads only RESP2. */
static void require_well_formed(const struct buffer *replies)
{
    for (size_t i = 0; i + 1 < replies->end; i++)
        if (strchr("%#_", replies->data[i]) && (!i || replies->data[i - 1] == '\n'))
            return;
    redisReader *reader = redisReaderCreate();
    require(reader && redisReaderFeed(reader, replies->data, replies->end) == REDIS_OK &&
            redisReaderFeed(reader, "+END\r\n", strlen("+END\r\n")) == REDIS_OK);
    /* A reply that was cut short would swallow the last line. */
    for (bool has_ended = false; !has_ended;) {
        redisReply *reply;
        require(redisReaderGetReply(reader, (void **)&reply) == REDIS_OK && reply);
        has_ended = reply->type == REDIS_REPLY_STATUS && strcmp(reply->str, "END") == 0;
        freeReplyObject(reply);
    }
    redisReaderFree(reader);
}

static void require_name_reads_back(const uint8_t *data, size_t size)
{
    struct filter_name name;
    struct redis_key key;
    if (name_of_key((struct shmbloom_key){data, size}, &name))
        require(shmbloom_name_is_valid(name.text) && key_of_name(name.text, &key) &&
                key.len == size && memcmp(key.text, data, size) == 0);
}

void target_run(const uint8_t *data, size_t size)
{
    uint8_t how;
    fuzz_take(&how, sizeof how, &data, &size);
    require_name_reads_back(data, size);
    struct buffer whole = converse(data, size, size, how & 1);
    struct buffer cut = converse(data, size, how / 2 % 16 + 1, how & 1);
    require(whole.end == cut.end && (!whole.end || memcmp(whole.data, cut.data, whole.end) == 0));
    require_well_formed(&whole);
    buffer_free(&whole);
    buffer_free(&cut);
}

#define CHECK "*3\r\n$9\r\nBF.EXISTS\r\n$15\r\n" GIVEN "\r\n$1\r\na\r\n"

void target_make_seeds(void)
{
    static const char *const seeds[] = {
        "0" CHECK CHECK "*1\r\n$5\r\nMULTI\r\n" CHECK CHECK "PING a\r\nEXEC\r\n*0\r\n",
        "1PING\r\nAUTH " PASSWORD "\r\nHELLO 3 AUTH default " PASSWORD " SETNAME a\r\n" CHECK,
        "2BF.INSERT " GIVEN " CAPACITY 5 ERROR 0.1 EXPANSION 2 NOCREATE NONSCALING ITEMS a b\n",
        "4BF.RESERVE " GIVEN " 0.01 100 EXPANSION 2 NONSCALING\nBF.INFO " GIVEN " SIZE\n",
        "6EXPIRE " GIVEN " 10 NX\nTTL " GIVEN "\nRENAME a b\nDEL a\nSCAN 0 MATCH a* COUNT 5\n",
        "8CLIENT SETNAME a\nCLIENT GETNAME\nCONFIG GET save\nCOMMAND DOCS\nINFO\nSELECT 0\nQUIT\n",
        "0seen:urls",
    };
    for (size_t i = 0; i < COUNT_OF(seeds); i++)
        fuzz_seed(seeds[i], strlen(seeds[i]));
}
