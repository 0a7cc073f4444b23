/* What concerns Redis. The input is taken as the reply to an exchange, as news, and as a URL. */
#include "fleet/news.h"
#include "fuzz.h"

/* Returns how many entries it has, or -1 if it is no reply. */
static int read_reply(const char *bytes, size_t len)
{
    redisReader *reader = redisReaderCreate();
    void *answer = NULL;
    struct reply reply;
    struct entry entry;
    int count = -1;
    require(reader && redisReaderFeed(reader, bytes, len) == REDIS_OK);
    redisReaderGetReply(reader, &answer);
    if (answer && store_read_reply(answer, &reply)) {
        require(reply.generation && reply.tip >= 0 && reply.deadline_ms < INT64_MAX / 4);
        require(memchr(reply.old_index, 0, sizeof reply.old_index));
        for (count = 0; store_entry(store_entries_of(answer), (size_t)count, &entry); count++)
            require(entry.index >= 0 && memmem(bytes, len, entry.bytes, entry.len));
    }
    freeReplyObject(answer);
    redisReaderFree(reader);
    return count;
}

static size_t count_servers(const char *bytes, size_t len)
{
    struct address address;
    char *url = strndup(bytes, len);
    require(url);
    size_t count = address_parse(&address, url) ? address.count : 0;
    require(count <= ADDRESS_MOST_SERVERS);
    for (size_t i = 0; i < count; i++)
        require(*address.servers[i].host && strstr(url, address.servers[i].host) &&
                address.servers[i].port <= 65535);
    free(url);
    return count;
}

static void read_news(const char *bytes, size_t len)
{
    struct news news;
    char *text = calloc(len + 1, 1);
    require(text);
    if (news_parse(&news, memcpy(text, bytes, len), len))
        require(news.entry.len < len && news.entry.bytes + news.entry.len == text + len);
    free(text);
}

void target_run(const uint8_t *data, size_t size)
{
    read_news((const char *)data, size);
    read_reply((const char *)data, size);
    /* Compiling its patterns is slow. */
    if (size && (*data == 'r' || *data == 'u'))
        count_servers((const char *)data, size);
}

void target_make_seeds(void)
{
    static const char said[] = "{\"generation\":\"a1\",\"beat\":7,\"tip\":2,\"switch\":1,"
                               "\"locks\":{\"scan\":true},\"old_index\":\"12\"}";
    static const char *const urls[] = {"unix:///run/redis", "rediss+cluster://a:1,[::1]",
                                       "redis+sentinel://a,b:2,c/main/3"};
    char reply[512];
    int len =
        snprintf(reply, sizeof reply,
                 "*2\r\n$%zu\r\n%s\r\n*1\r\n*2\r\n$3\r\n0-2\r\n*2\r\n$1\r\n0\r\n$8\r\n12345678\r\n",
                 strlen(said), said);
    require(read_reply(reply, (size_t)len) == 1);
    fuzz_seed(reply, (size_t)len);
    fuzz_seed("a1 0 6 7 12345678", 17);
    for (size_t i = 0; i < COUNT_OF(urls); i++) {
        require(count_servers(urls[i], strlen(urls[i])) == i + 1);
        fuzz_seed(urls[i], strlen(urls[i]));
    }
}
