/* A stream of binlog events, as MySQL, MariaDB or something in between may send it.
 *
 * The first byte chooses the key's type and the server. Each event is then its type, its flags, a
 * length of two bytes, and its body. It gets a header and a checksum that fit, or the fuzzer would
 * not get past those. Type 0 is passed on bare. */
#include "fuzz.h"
#include "mysql/compressed.h"
#include "mysql/events.h"

#include <zlib.h>
#include <zstd.h>

#define CHECKSUM_BYTES 4
#define IS_MARIADB 0x80
#define BYTES(text) ((struct cursor){(const uint8_t *)(text), sizeof(text) - 1})

enum {
    BARE = 0,
    QUERY = 2,
    ROTATE = 4,
    FORMAT = 15,
    COMMIT = 16,
    TABLE_MAP = 19,
    INSERT = 23,
    UPDATE = 24,
    INSERT_2 = 30,
    DELETE_2 = 32,
    UPDATE_IN_PART = 39,
    PAYLOAD = 40,
    INSERT_COMPRESSED = 166,
};

#define KEY(key_rule, type_in_binlog, ...)                                      \
    {                                                                           \
        "shop", "products", "sku", .type.rule = (key_rule), .index = 1,         \
                                   .binlog_type = (type_in_binlog), __VA_ARGS__ \
    }

static const struct key_column columns[] = {
    KEY(SHMBLOOM_KEY_INTEGER, MYSQL_TYPE_LONG, .defaults_to_null = true),
    KEY(SHMBLOOM_KEY_INTEGER, MYSQL_TYPE_TINY, .folds_names = true),
    KEY(SHMBLOOM_KEY_INTEGER, MYSQL_TYPE_LONGLONG, .is_unsigned = true),
    KEY(SHMBLOOM_KEY_UUID, MYSQL_TYPE_STRING, .may_change_unassigned = true),
    KEY(SHMBLOOM_KEY_BYTES, MYSQL_TYPE_STRING),
    KEY(SHMBLOOM_KEY_BYTES, MYSQL_TYPE_BLOB),
    KEY(SHMBLOOM_KEY_COLLATION, MYSQL_TYPE_VARCHAR),
};

struct buffer {
    uint8_t bytes[1024];
    size_t len;
};

static struct {
    const struct key_column *column;
    size_t keys;
    uint64_t position;
    bool is_accepted;
} heard;

static void require_spelled(struct shmbloom_key key, const char *characters)
{
    for (size_t i = 0; i < key.len; i++)
        require(memchr(characters, ((const char *)key.data)[i], strlen(characters)));
}

static bool add(void *context, size_t column, const struct shmbloom_key *keys, size_t count)
{
    (void)context;
    require(column == 0);
    heard.keys += count;
    for (const struct shmbloom_key *key = keys; key < keys + count; key++) {
        require(key->data);
        if (heard.column->type.rule == SHMBLOOM_KEY_INTEGER) {
            require(key->len >= 1 && key->len <= 20);
            require_spelled(*key, heard.column->is_unsigned ? "0123456789" : "-0123456789");
        } else if (heard.column->type.rule == SHMBLOOM_KEY_UUID) {
            require(key->len == 32);
            require_spelled(*key, "0123456789ABCDEF");
        }
    }
    return true;
}

static void note_deletes(void *context, size_t column, uint64_t rows)
{
    (void)context;
    require(column == 0 && rows > 0);
}

static void reach(void *context, uint64_t position)
{
    (void)context;
    require(position >= heard.position);
    heard.position = position;
}

static void put_number(uint8_t *at, uint64_t number, size_t len)
{
    for (size_t i = 0; i < len; i++)
        at[i] = (uint8_t)(number >> 8 * i);
}

static void put_header(uint8_t *event, uint64_t type, uint64_t flags, size_t size)
{
    memset(event, 0, EVENT_HEADER_BYTES);
    event[4] = (uint8_t)type;
    put_number(event + 9, size, 4);
    event[17] = (uint8_t)flags;
}

/* In memory of its exact size, so that a read past its end is seen. */
static bool feed_event(struct decoder *decoder, struct cursor *input)
{
    uint64_t type = cursor_number(input, 1), flags = cursor_number(input, 1);
    struct cursor body = cursor_counted(input, 2);
    size_t size = body.left + (type == BARE ? 0 : EVENT_HEADER_BYTES + CHECKSUM_BYTES);
    uint8_t *event = malloc(size ? size : 1);
    require(event);
    memcpy(event + (type == BARE ? 0 : EVENT_HEADER_BYTES), body.at, body.left);
    if (type != BARE) {
        put_header(event, type, flags, size);
        put_number(event + size - CHECKSUM_BYTES, crc32_z(0, event, size - CHECKSUM_BYTES),
                   CHECKSUM_BYTES);
    }
    struct problem problem = {0};
    bool is_taken = decoder_take(decoder, (struct cursor){event, size}, &problem);
    require(is_taken || *problem.text);
    fuzz_require_plain(problem.text, strlen(problem.text));
    free(event);
    return is_taken;
}

void target_run(const uint8_t *data, size_t size)
{
    struct cursor input = {data, size};
    uint64_t choice = cursor_number(&input, 1);
    memset(&heard, 0, sizeof heard);
    heard.column = &columns[choice % IS_MARIADB % COUNT_OF(columns)];
    struct decoder *decoder =
        decoder_new((struct event_source){heard.column, 1, choice & IS_MARIADB, {1, 4}},
                    (struct log_reader){NULL, add, note_deletes, reach});
    require(decoder);
    heard.is_accepted = true;
    while (input.left && heard.is_accepted)
        heard.is_accepted = feed_event(decoder, &input);
    decoder_free(decoder);
}

static void put(struct buffer *buffer, struct cursor bytes)
{
    require(bytes.left <= sizeof buffer->bytes - buffer->len);
    memcpy(buffer->bytes + buffer->len, bytes.at, bytes.left);
    buffer->len += bytes.left;
}

static struct cursor all_of(const struct buffer *buffer)
{
    return (struct cursor){buffer->bytes, buffer->len};
}

static void put_event(struct buffer *seed, uint8_t type, struct cursor body)
{
    uint8_t head[4] = {type};
    put_number(head + 2, body.left, 2);
    put(seed, (struct cursor){head, sizeof head});
    put(seed, body);
}

/* Each seed is a test too, so that none rots into an input that is refused at once. */
static void keep(struct buffer *seed, bool is_accepted, size_t keys)
{
    put_event(seed, COMMIT, BYTES("12345678"));
    target_run(seed->bytes, seed->len);
    require(heard.is_accepted == is_accepted && heard.keys == keys);
    fuzz_seed(seed->bytes, seed->len);
}

#define TABLE "\7\0\0\0\0\0\1\0"
#define MAP(types) BYTES(TABLE "\4shop\0\10products\0" types)
#define INTEGERS MAP("\2\1\3\0")
#define ROW "\0\11\52\0\0\0"
#define QUERY_HEAD "\1\0\0\0\0\0\0\0\4\0\0\10\0\14\1other\0shop\0"

static void seed_rows(uint8_t choice, struct cursor map, uint8_t type, struct cursor rows,
                      size_t keys)
{
    struct buffer seed = {{choice}, 1};
    put_event(&seed, TABLE_MAP, map);
    put_event(&seed, type, rows);
    keep(&seed, true, keys);
}

static void seed_event(uint8_t type, struct cursor body, bool is_accepted, size_t keys)
{
    struct buffer seed = {{0}, 1};
    put_event(&seed, type, body);
    keep(&seed, is_accepted, keys);
}

static void seed_compressed_rows(void)
{
    struct buffer rows = {0};
    put(&rows, BYTES(TABLE "\2\3\201\14"));
    uLongf len = sizeof rows.bytes - rows.len;
    require(compress(rows.bytes + rows.len, &len, (const uint8_t *)ROW ROW, 12) == Z_OK);
    rows.len += len;
    seed_rows(IS_MARIADB, INTEGERS, INSERT_COMPRESSED, all_of(&rows), 2);
}

static void put_inner_event(struct buffer *events, uint8_t type, struct cursor body)
{
    uint8_t header[EVENT_HEADER_BYTES];
    put_header(header, type, 0, sizeof header + body.left);
    put(events, (struct cursor){header, sizeof header});
    put(events, body);
}

static void seed_payloads(void)
{
    struct buffer events = {0}, plain = {0}, packed = {0};
    put_inner_event(&events, TABLE_MAP, INTEGERS);
    put_inner_event(&events, INSERT, BYTES(TABLE "\2\3" ROW));
    put(&plain, BYTES("\2\3\374\377\0\0"));
    put(&plain, all_of(&events));
    seed_event(PAYLOAD, all_of(&plain), true, 1);
    put(&packed, BYTES("\2\1\0\0"));
    size_t len = ZSTD_compress(packed.bytes + packed.len, sizeof packed.bytes - packed.len,
                               events.bytes, events.len, 1);
    require(!ZSTD_isError(len));
    packed.len += len;
    seed_event(PAYLOAD, all_of(&packed), true, 1);
}

void target_make_seeds(void)
{
    seed_rows(0, INTEGERS, INSERT, BYTES(TABLE "\2\3" ROW ROW), 2);
    seed_rows(0, INTEGERS, UPDATE, BYTES(TABLE "\2\1\3\0\11" ROW), 1);
    seed_rows(0, INTEGERS, DELETE_2, BYTES(TABLE "\2\0\2\3" ROW), 0);
    seed_rows(0, MAP("\2\365\3\1\1"), UPDATE_IN_PART,
              BYTES(TABLE "\2\0\2\2\3\0\1\0\0\0\1\1\0\1j\2\0\0\0"), 1);
    seed_rows(1, MAP("\2\366\1\2\4\2"), INSERT_2, BYTES(TABLE "\2\0\2\3\0dd\377"), 1);
    seed_rows(2, MAP("\2\22\10\1\2"), INSERT, BYTES(TABLE "\2\3\0moment87654321"), 1);
    seed_rows(3, MAP("\2\20\376\4\1\1\376\20"), INSERT, BYTES(TABLE "\2\3\0bb\3key"), 1);
    seed_rows(4, MAP("\2\376\376\4\367\1\376\4"), INSERT, BYTES(TABLE "\2\3\0e\3key"), 1);
    seed_rows(5, MAP("\2\5\374\2\10\2"), INSERT, BYTES(TABLE "\2\3\1\3\0key"), 1);
    seed_rows(6, MAP("\2\23\17\3\0\0\1"), INSERT, BYTES(TABLE "\2\3\0hms\3\0key"), 1);
    seed_compressed_rows();
    seed_payloads();
    seed_event(QUERY, BYTES(QUERY_HEAD "/* c */ -- d\n INSERT INTO other.t VALUES (1)"), true, 0);
    seed_event(QUERY, BYTES(QUERY_HEAD "CREATE TABLE t (n INT REFERENCES `products`)"), true, 0);
    seed_event(QUERY, BYTES(QUERY_HEAD "/*!40000 ALTER TABLE shop.products FORCE */"), false, 0);
    seed_event(ROTATE, BYTES("\4\0\0\0\0\0\0\0binlog.000002"), true, 0);
    uint8_t format[58] = {4, [56] = EVENT_HEADER_BYTES, 1};
    seed_event(FORMAT, (struct cursor){format, sizeof format}, true, 0);
}
