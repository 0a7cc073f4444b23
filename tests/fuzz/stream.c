/* What comes from Redis. The input is taken as a reply to XREAD, and as each kind of value. */
#include "fleet/store.h"
#include "fuzz.h"

static void require_plain_name(const struct host *host)
{
    size_t len = strnlen(host->name, sizeof host->name);
    require(len < sizeof host->name);
    for (size_t i = 0; i < len; i++)
        require(shmbloom_name_is_valid((char[]){'a', host->name[i], '\0'}));
}

static void read_entry(const char *bytes, size_t len)
{
    static struct entry entry;
    int count = wire_entry(&entry, bytes, len);
    if (count < 0)
        return;
    size_t hash_bytes = (size_t)count * sizeof entry.hashes[0];
    require(count <= WIRE_MOST_HASHES && sizeof entry.head + hash_bytes == len);
    require(memcmp(entry.hashes, bytes + sizeof entry.head, hash_bytes) == 0);
    require(entry.head.version == WIRE_VERSION && entry.head.sender && entry.head.nonce);
    require_plain_name(&entry.head.host);
}

/* Returns how many of its entries have bytes. */
static size_t read_reply(const char *bytes, size_t len)
{
    redisReader *reader = redisReaderCreate();
    void *reply = NULL;
    struct stored_entry stored;
    size_t found = 0;
    require(reader && redisReaderFeed(reader, bytes, len) == REDIS_OK);
    redisReaderGetReply(reader, &reply);
    for (size_t number = 0; reply && store_entry_of(reply, number, &stored); number++) {
        require(number < len);
        require(stored.bytes ? memmem(bytes, len, stored.bytes, stored.len) != NULL : !stored.len);
        if (stored.bytes)
            read_entry(stored.bytes, stored.len);
        found += stored.bytes != NULL;
    }
    freeReplyObject(reply);
    redisReaderFree(reader);
    return found;
}

void target_run(const uint8_t *data, size_t size)
{
    struct announcement announcement;
    struct record record;
    read_reply((const char *)data, size);
    read_entry((const char *)data, size);
    if (wire_announcement(&announcement, data, size))
        require(size == sizeof announcement && announcement.blob.id &&
                announcement.standing.lineage);
    if (wire_record(&record, data, size))
        require_plain_name(&record.host);
}

static void seed_reply(const struct entry *entry, size_t entry_bytes)
{
    char *reply;
    size_t len;
    FILE *stream = open_memstream(&reply, &len);
    require(stream);
    fputs("*1\r\n*2\r\n$1\r\ns\r\n*2\r\n", stream);
    for (int index = 1; index <= 2; index++) {
        fprintf(stream,
                "*2\r\n$3\r\n0-%d\r\n*4\r\n$5\r\nafter\r\n$8\r\n12345678\r\n"
                "$5\r\nentry\r\n$%zu\r\n",
                index, entry_bytes);
        fwrite(entry, 1, entry_bytes, stream);
        fputs("\r\n", stream);
    }
    fclose(stream);
    require(read_reply(reply, len) == 2);
    fuzz_seed(reply, len);
    free(reply);
}

void target_make_seeds(void)
{
    static const struct entry entry = {
        {WIRE_VERSION, ENTRY_COMPLETE, .sender = 1, .nonce = 2, .host = {"web-1"}}, {3, 4}};
    static const struct announcement announcement = {WIRE_VERSION, .blob = {1, 1}, .standing = {1}};
    static const struct record record = {1, {"web-2"}};
    seed_reply(&entry, offsetof(struct entry, hashes[2]));
    fuzz_seed(&entry, sizeof entry);
    fuzz_seed(&announcement, sizeof announcement);
    fuzz_seed(&record, sizeof record);
}
