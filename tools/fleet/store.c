#include "fleet/store.h"

#include "common/parse.h"

#include <string.h>

#define IDLE_BLOB_SECONDS 120
#define LEFT_SECONDS (7 * 24 * 3600)
#define ENTRIES_PER_READ 64

/* For a format of hiredis, which takes the filter's name, and a 64-bit word as its bytes. */
#define KEY(suffix) " shmbloom:{%s}:" suffix
#define BLOB_KEY KEY("blob:%llx")
#define LEFT_KEY KEY("left:%llx")
#define NUMBER(value) ((unsigned long long)(value))
#define NAME link->options->name
#define WORD(value) &(value), sizeof(uint64_t)

/* ARGV: member, its previous nonce or nothing, its record, the entry, for how many
 * seconds to remember that it leaves or 0, the seed. */
static const char append_script[] =
    "local seed, state, stream, snapshot, evicting, left = unpack(KEYS)\n"
    "redis.call('SET', seed, ARGV[6], 'NX')\n"
    "local record = redis.call('HGET', state, ARGV[1]) or ''\n"
    "if ARGV[2] ~= '' and record:sub(1, 8) ~= ARGV[2] then return {} end\n"
    "local tip = redis.call('HGET', state, 'tip')\n"
    "if not tip then redis.call('DEL', stream, snapshot) end\n"
    "local index = redis.call('HINCRBY', state, 'index', 1)\n"
    "redis.call('XADD', stream, string.format('0-%.0f', index), 'after', tip or '', 'entry', "
    "ARGV[4])\n"
    "redis.call('HSET', state, 'tip', ARGV[3]:sub(1, 8), ARGV[1], ARGV[3])\n"
    "redis.call('SREM', evicting, ARGV[1])\n"
    "if ARGV[5] ~= '0' then\n"
    "  redis.call('HDEL', state, ARGV[1])\n"
    "  redis.call('SET', left, 1, 'EX', ARGV[5])\n"
    "end\n"
    "return {index, redis.call('GET', snapshot) or '', redis.call('SMEMBERS', evicting),\n"
    "  redis.call('HINCRBY', state, 'bytes', #ARGV[4]),\n"
    "  tonumber(redis.call('HGET', state, 'trimmed')) or 0}";

/* ARGV: member, milliseconds, the snapshot's id, which is at bytes 17 to 24 of its announcement. */
static const char lease_script[] =
    "local lease, snapshot = unpack(KEYS)\n"
    "local holder = redis.call('GET', lease)\n"
    "local current = (redis.call('GET', snapshot) or ''):sub(17, 24)\n"
    "if holder and holder ~= ARGV[1] then return 0 end\n"
    "if not holder and #current == 8 and current ~= ARGV[3] then return 0 end\n"
    "redis.call('SET', lease, ARGV[1], 'PX', ARGV[2])\n"
    "return 1";

static const char release_script[] =
    "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end";

/* ARGV: member, its latest nonce, the announcement, its place's index, the evicted, the
 * number of chunks, the bytes up to its place. */
static const char publish_script[] =
    "local lease, state, snapshot, stream, evicting, blob, current, replaced = unpack(KEYS)\n"
    "local record = redis.call('HGET', state, ARGV[1]) or ''\n"
    "if redis.call('GET', lease) ~= ARGV[1] or record:sub(1, 8) ~= ARGV[2] then return 0 end\n"
    "if redis.call('HLEN', blob) ~= tonumber(ARGV[6]) then return 0 end\n"
    "if redis.call('EXISTS', current) == 1 then redis.call('RENAME', current, replaced) end\n"
    "redis.call('RENAME', blob, current)\n"
    "redis.call('PERSIST', current)\n"
    "redis.call('SET', snapshot, ARGV[3])\n"
    "redis.call('HSET', state, 'trimmed', ARGV[7])\n"
    "redis.call('XTRIM', stream, 'MINID', '0-' .. ARGV[4])\n"
    "for at = 1, #ARGV[5], 8 do\n"
    "  local member = ARGV[5]:sub(at, at + 7)\n"
    "  if redis.call('SREM', evicting, member) == 1 then redis.call('HDEL', state, member) end\n"
    "end\n"
    "redis.call('DEL', lease)\n"
    "return 1";

/* ARGV: member, its latest nonce, a standing, which is at bytes 49 to 64, the other member. */
static const char forgotten_script[] =
    "local record = redis.call('HGET', KEYS[1], ARGV[1]) or ''\n"
    "local standing = (redis.call('GET', KEYS[2]) or ''):sub(49, 64)\n"
    "if record:sub(1, 8) ~= ARGV[2] or standing ~= ARGV[3] then return false end\n"
    "return 1 - redis.call('HEXISTS', KEYS[1], ARGV[4])";

/* ARGV: the chunk's name, seconds, its bytes. */
static const char put_script[] = "redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])\n"
                                 "redis.call('EXPIRE', KEYS[1], ARGV[2])";

/* ARGV: the chunk's name, seconds. */
static const char get_script[] =
    "redis.call('EXPIRE', KEYS[1], ARGV[2])\n"
    "return redis.call('HGET', KEYS[1], ARGV[1]) or redis.call('HGET', KEYS[2], ARGV[1])\n"
    "  or redis.call('HGET', KEYS[3], ARGV[1])";

static bool is_string(const redisReply *reply)
{
    return reply->type == REDIS_REPLY_STRING;
}

static size_t length_of(const redisReply *array)
{
    return array->type == REDIS_REPLY_ARRAY ? array->elements : 0;
}

/* 0 unless it is eight bytes. */
static uint64_t word_of(const redisReply *reply)
{
    uint64_t word = 0;
    if (is_string(reply) && reply->len == sizeof word)
        memcpy(&word, reply->str, sizeof word);
    return word;
}

static bool take_answer(redisReply *reply, bool *yes)
{
    bool answered = reply;
    *yes = reply && reply->type == REDIS_REPLY_INTEGER && reply->integer == 1;
    freeReplyObject(reply);
    return answered;
}

bool store_seed(struct link *link, bool offer, uint64_t *seed, bool *found)
{
    if (offer)
        link_run(link, "SET" KEY("seed") " %llu NX", NAME, NUMBER(*seed));
    redisReply *reply = link_call(link, "GET" KEY("seed"), NAME);
    *found = reply && is_string(reply) && parse_unsigned(reply->str, 10, seed);
    freeReplyObject(reply);
    return link->context;
}

bool store_append(struct link *link, const struct entry *entry, size_t hash_count,
                  uint64_t previous, uint64_t seed, struct receipt *receipt)
{
    struct record record = {entry->head.nonce, entry->head.host};
    redisReply *reply =
        link_call(link,
                  "EVAL %s 6" KEY("seed") KEY("state") KEY("stream") KEY("snapshot") KEY("evicting")
                      LEFT_KEY " %b %b %b %b %d %llu",
                  append_script, NAME, NAME, NAME, NAME, NAME, NAME, NUMBER(entry->head.sender),
                  WORD(entry->head.sender), &previous, previous ? sizeof previous : 0, &record,
                  sizeof record, entry, sizeof entry->head + hash_count * sizeof entry->hashes[0],
                  entry->head.flags & ENTRY_LEAVES ? LEFT_SECONDS : 0, NUMBER(seed));
    if (!reply)
        return false;
    *receipt = (struct receipt){0};
    if (length_of(reply) == 5) {
        const redisReply *announced = reply->element[1];
        const redisReply *evicting = reply->element[2];
        receipt->index = (uint64_t)reply->element[0]->integer;
        receipt->appended_bytes = (uint64_t)reply->element[3]->integer;
        receipt->trimmed_bytes = (uint64_t)reply->element[4]->integer;
        if (!is_string(announced) ||
            !wire_announcement(&receipt->announcement, announced->str, announced->len))
            receipt->announcement = (struct announcement){0};
        for (size_t i = 0; i < length_of(evicting) && i < WIRE_MOST_EVICTED; i++)
            receipt->evicting.members[i] = word_of(evicting->element[i]);
    }
    freeReplyObject(reply);
    return true;
}

bool store_ask_for_entries(struct link *link, uint64_t after, int block_ms)
{
    return link_send(link, "XREAD COUNT %d BLOCK %d STREAMS" KEY("stream") " 0-%llu",
                     ENTRIES_PER_READ, block_ms, NAME, NUMBER(after));
}

/* The reply is [[key, [[id, ["after", nonce, "entry", bytes]], ...]]]. */
bool store_entry_of(const redisReply *reply, size_t number, struct stored_entry *entry)
{
    if (length_of(reply) != 1 || length_of(reply->element[0]) != 2 ||
        number >= length_of(reply->element[0]->element[1]))
        return false;
    const redisReply *item = reply->element[0]->element[1]->element[number];
    *entry = (struct stored_entry){0};
    if (length_of(item) != 2 || !is_string(item->element[0]) ||
        strncmp(item->element[0]->str, "0-", 2) != 0 ||
        !parse_unsigned(item->element[0]->str + 2, 10, &entry->index))
        return true;
    const redisReply *fields = item->element[1];
    if (length_of(fields) == 4 && is_string(fields->element[3])) {
        entry->previous_nonce = word_of(fields->element[1]);
        entry->bytes = fields->element[3]->str;
        entry->len = fields->element[3]->len;
    }
    return true;
}

bool store_each_member(struct link *link,
                       void (*visit)(void *context, uint64_t member, const struct record *record),
                       void *context)
{
    redisReply *reply = link_call(link, "HGETALL" KEY("state"), NAME);
    for (size_t i = 0; reply && i + 1 < length_of(reply); i += 2) {
        const redisReply *value = reply->element[i + 1];
        struct record record;
        if (word_of(reply->element[i]) && is_string(value) &&
            wire_record(&record, value->str, value->len))
            visit(context, word_of(reply->element[i]), &record);
    }
    freeReplyObject(reply);
    return link->context;
}

bool store_has_forgotten(struct link *link, uint64_t member, uint64_t latest_nonce,
                         struct standing standing, uint64_t other, bool *forgotten)
{
    redisReply *reply = link_call(link, "EVAL %s 2" KEY("state") KEY("snapshot") " %b %b %b %b",
                                  forgotten_script, NAME, NAME, WORD(member), WORD(latest_nonce),
                                  &standing, sizeof standing, WORD(other));
    bool knows = reply && reply->type == REDIS_REPLY_INTEGER;
    return take_answer(reply, forgotten) && knows;
}

bool store_has_left(struct link *link, uint64_t member, bool *left)
{
    return take_answer(link_call(link, "EXISTS" LEFT_KEY, NAME, NUMBER(member)), left);
}

bool store_stop_evicting(struct link *link, uint64_t member)
{
    return link_run(link, "SREM" KEY("evicting") " %b", NAME, WORD(member));
}

bool store_ask_to_evict(struct link *link, uint64_t member)
{
    return link_run(link, "SADD" KEY("evicting") " %b", NAME, WORD(member));
}

bool store_hold_lease(struct link *link, uint64_t member, int64_t for_ms, uint64_t snapshot,
                      bool *held)
{
    return take_answer(link_call(link, "EVAL %s 2" KEY("lease") KEY("snapshot") " %b %lld %b",
                                 lease_script, NAME, NAME, WORD(member), (long long)for_ms,
                                 WORD(snapshot)),
                       held);
}

bool store_release_lease(struct link *link, uint64_t member)
{
    return link_run(link, "EVAL %s 1" KEY("lease") " %b", release_script, NAME, WORD(member));
}

bool store_publish(struct link *link, uint64_t member, uint64_t latest_nonce,
                   const struct announcement *announcement, uint64_t appended_bytes, bool evicts,
                   bool *published)
{
    static const char format[] = "EVAL %s 8" KEY("lease") KEY("state") KEY("snapshot") KEY("stream")
        KEY("evicting") BLOB_KEY KEY("current") KEY("replaced") " %b %b %b %llu %b %llu %llu";
    return take_answer(link_call(link, format, publish_script, NAME, NAME, NAME, NAME, NAME, NAME,
                                 NUMBER(announcement->blob.id), NAME, NAME, WORD(member),
                                 WORD(latest_nonce), announcement, sizeof *announcement,
                                 NUMBER(announcement->place.index), &announcement->evicted,
                                 evicts ? sizeof announcement->evicted : 0,
                                 NUMBER(announcement->blob.chunks), NUMBER(appended_bytes)),
                       published);
}

bool store_trim(struct link *link, uint64_t index)
{
    return link_run(link, "XTRIM" KEY("stream") " MINID 0-%llu", NAME, NUMBER(index));
}

bool store_put_chunk(struct link *link, uint64_t blob, uint64_t number, const char *bytes,
                     size_t len)
{
    return link_run(link, "EVAL %s 1" BLOB_KEY " %llx:%llu %d %b", put_script, NAME, NUMBER(blob),
                    NUMBER(blob), NUMBER(number), IDLE_BLOB_SECONDS, bytes, len);
}

bool store_get_chunk(struct link *link, uint64_t blob, uint64_t number, redisReply **chunk)
{
    *chunk = link_call(link, "EVAL %s 3" BLOB_KEY KEY("current") KEY("replaced") " %llx:%llu %d",
                       get_script, NAME, NUMBER(blob), NAME, NAME, NUMBER(blob), NUMBER(number),
                       IDLE_BLOB_SECONDS);
    if (*chunk && !is_string(*chunk)) {
        freeReplyObject(*chunk);
        *chunk = NULL;
    }
    return link->context;
}

bool store_discard_blob(struct link *link, uint64_t blob)
{
    return link_run(link, "UNLINK" BLOB_KEY, NAME, NUMBER(blob));
}
