#include "mysql/rows.h"

/* Types that only one of the two servers has, and the client library does not name. */
enum {
    MARIADB_COMPRESSED_BLOB = 140,
    MARIADB_COMPRESSED_VARCHAR = 141,
    MYSQL_VECTOR = 242,
};

#define PARTIAL_JSON_OPTION 1
#define LONGEST_BINARY 255
#define UUID_BYTES 16
#define MALFORMED "is malformed"

static struct value_size fixed(uint64_t bytes)
{
    return (struct value_size){0, (uint16_t)bytes};
}

static struct value_size up_to(uint64_t bytes)
{
    return (struct value_size){bytes > UINT8_MAX ? 2 : 1, (uint16_t)bytes};
}

/* Nine digits take four bytes. */
static uint64_t decimal_bytes(uint64_t digits)
{
    return digits / 9 * 4 + (digits % 9 + 1) / 2;
}

/* CHAR, BINARY, ENUM and SET share a type. The first byte of the metadata has the true type, with
 * two of its bits borrowed, inverted, for a length above 255. */
static struct value_size string_size(uint8_t *type, struct cursor *metadata)
{
    uint64_t first = cursor_number(metadata, 1), second = cursor_number(metadata, 1);
    *type = (uint8_t)(first | 0x30);
    if (*type == MYSQL_TYPE_ENUM || *type == MYSQL_TYPE_SET)
        return fixed(second);
    if (*type != MYSQL_TYPE_STRING)
        cursor_break(metadata);
    return up_to((~first & 0x30) << 4 | second);
}

static struct value_size size_from_metadata(uint8_t *type, struct cursor *metadata)
{
    uint64_t first, second;
    switch (*type) {
    case MYSQL_TYPE_FLOAT:
    case MYSQL_TYPE_DOUBLE:
        return fixed(cursor_number(metadata, 1));
    case MYSQL_TYPE_TIME2:
        return fixed(3 + (cursor_number(metadata, 1) + 1) / 2);
    case MYSQL_TYPE_TIMESTAMP2:
        return fixed(4 + (cursor_number(metadata, 1) + 1) / 2);
    case MYSQL_TYPE_DATETIME2:
        return fixed(5 + (cursor_number(metadata, 1) + 1) / 2);
    case MYSQL_TYPE_BIT:
        first = cursor_number(metadata, 1);
        return fixed(cursor_number(metadata, 1) + (first != 0));
    case MYSQL_TYPE_NEWDECIMAL:
        first = cursor_number(metadata, 1);
        second = cursor_number(metadata, 1);
        if (second > first)
            break;
        return fixed(decimal_bytes(first - second) + decimal_bytes(second));
    case MYSQL_TYPE_VARCHAR:
    case MARIADB_COMPRESSED_VARCHAR:
        return up_to(cursor_number(metadata, 2));
    case MYSQL_TYPE_STRING:
        return string_size(type, metadata);
    case MYSQL_TYPE_BLOB:
    case MYSQL_TYPE_GEOMETRY:
    case MYSQL_TYPE_JSON:
    case MYSQL_VECTOR:
    case MARIADB_COMPRESSED_BLOB:
        first = cursor_number(metadata, 1);
        if (first < 1 || first > 4)
            break;
        return (struct value_size){(uint8_t)first, 0};
    default:
        break;
    }
    cursor_break(metadata);
    return fixed(0);
}

static const uint8_t bytes_of_plain_types[UINT8_MAX + 1] = {
    [MYSQL_TYPE_TINY] = 1,     [MYSQL_TYPE_SHORT] = 2,     [MYSQL_TYPE_INT24] = 3,
    [MYSQL_TYPE_LONG] = 4,     [MYSQL_TYPE_LONGLONG] = 8,  [MYSQL_TYPE_YEAR] = 1,
    [MYSQL_TYPE_DATE] = 3,     [MYSQL_TYPE_NEWDATE] = 3,   [MYSQL_TYPE_TIME] = 3,
    [MYSQL_TYPE_DATETIME] = 8, [MYSQL_TYPE_TIMESTAMP] = 4,
};

/* The binlog leaves out the zeros at the end of these. */
static bool is_zero_padded(const struct key_column *key)
{
    return key->binlog_type == MYSQL_TYPE_STRING && key->type.rule != SHMBLOOM_KEY_COLLATION;
}

static bool fits_key(uint8_t type, struct value_size size, const struct key_column *key)
{
    return type == key->binlog_type && (!is_zero_padded(key) || size.bytes <= LONGEST_BINARY) &&
           (key->type.rule != SHMBLOOM_KEY_UUID || size.bytes == UUID_BYTES);
}

const char *table_layout_read(struct table_layout *layout, const struct key_column *key,
                              struct cursor map)
{
    struct cursor types = cursor_take(&map, cursor_packed(&map));
    struct cursor metadata = cursor_take(&map, cursor_packed(&map));
    if (map.is_broken || types.left > MOST_TABLE_COLUMNS)
        return MALFORMED;
    bool has_key = false;
    layout->count = types.left;
    layout->json_count = 0;
    for (size_t i = 0; i < layout->count; i++) {
        uint8_t type = types.at[i];
        layout->sizes[i] = bytes_of_plain_types[type] ? fixed(bytes_of_plain_types[type])
                                                      : size_from_metadata(&type, &metadata);
        layout->json_count += type == MYSQL_TYPE_JSON;
        has_key |= i == key->index && fits_key(type, layout->sizes[i], key);
    }
    if (metadata.is_broken || metadata.left)
        return "has a column of a type that shmbloom does not know";
    return has_key ? NULL : "does not have the columns that the catalogue gave";
}

static uint64_t bitmap_bytes(uint64_t bits)
{
    return bits / 8 + (bits % 8 != 0);
}

static bool has_bit(struct cursor bitmap, size_t index)
{
    return index / 8 < bitmap.left && (bitmap.at[index / 8] >> (index % 8) & 1);
}

struct row_images row_images_read(enum row_change change, struct cursor event)
{
    struct row_images images = {change, cursor_packed(&event)};
    if (change != ROWS_INSERTED)
        images.present_before = cursor_take(&event, bitmap_bytes(images.width));
    if (change != ROWS_DELETED)
        images.present_after = cursor_take(&event, bitmap_bytes(images.width));
    images.rows = event;
    return images;
}

/* The columns that each image of an event has. */
struct image_shape {
    const struct table_layout *layout;
    size_t key_index;
    struct cursor present;
    size_t null_bytes;
};

static struct image_shape shape_of(struct cursor present, const struct table_layout *layout,
                                   const struct key_column *key)
{
    size_t count = 0;
    for (size_t i = 0; i < layout->count; i++)
        count += has_bit(present, i);
    return (struct image_shape){layout, key->index, present, bitmap_bytes(count)};
}

/* Pass over an image. The value has no `data` if the key is NULL or left out. */
static struct shmbloom_key read_image(struct cursor *rows, const struct image_shape *shape)
{
    struct shmbloom_key key = {0};
    struct cursor nulls = cursor_take(rows, shape->null_bytes);
    for (size_t i = 0, seen = 0; nulls.left && i < shape->layout->count; i++) {
        if (!has_bit(shape->present, i) || has_bit(nulls, seen++))
            continue;
        struct value_size size = shape->layout->sizes[i];
        struct cursor value = size.length_bytes ? cursor_counted(rows, size.length_bytes)
                                                : cursor_take(rows, size.bytes);
        if (i == shape->key_index)
            key = (struct shmbloom_key){value.at, value.left};
    }
    return key;
}

/* A bit for each JSON column says whether it is a difference. Either form follows its length. */
static void skip_value_options(struct cursor *rows, const struct table_layout *layout)
{
    uint64_t options = cursor_packed(rows);
    if (options == PARTIAL_JSON_OPTION)
        cursor_take(rows, bitmap_bytes(layout->json_count));
    else if (options)
        cursor_break(rows);
}

static struct shmbloom_key integer_key(struct shmbloom_key value, bool is_unsigned, char *space)
{
    uint64_t bits = cursor_number(&(struct cursor){value.data, value.len}, value.len);
    uint64_t sign = UINT64_C(1) << (8 * value.len - 1) % 64;
    return is_unsigned ? shmbloom_uint_key(bits, space)
                       : shmbloom_int_key((int64_t)((bits ^ sign) - sign), space);
}

static const char *add_key(struct key_buffer *keys, struct shmbloom_key value,
                           const struct key_column *key, struct value_size size)
{
    char space[LONGEST_BINARY], hex[2 * UUID_BYTES + 1];
    if (key->type.rule == SHMBLOOM_KEY_INTEGER) {
        value = integer_key(value, key->is_unsigned, space);
    } else if (is_zero_padded(key)) {
        if (value.len > size.bytes)
            return MALFORMED;
        memset(mempcpy(space, value.data, value.len), 0, size.bytes - value.len);
        value = (struct shmbloom_key){space, size.bytes};
    }
    if (key->type.rule == SHMBLOOM_KEY_UUID)
        value = (struct shmbloom_key){hex, mysql_hex_string(hex, value.data, UUID_BYTES)};
    return key_buffer_add(keys, value) ? NULL : "has keys that could not be added";
}

static bool is_same(struct shmbloom_key one, struct shmbloom_key other)
{
    return one.data && other.data && one.len == other.len && !memcmp(one.data, other.data, one.len);
}

/* With binlog_row_image other than FULL, an image has only the columns that were assigned. */
static const char *judge_missing_key(enum row_change change, const struct key_column *key)
{
    bool is_known = change == ROWS_INSERTED ? key->defaults_to_null : !key->may_change_unassigned;
    return is_known ? NULL : "leaves the key out, as only binlog_row_image = FULL never does";
}

const char *row_images_find_keys(struct row_images images, const struct table_layout *layout,
                                 const struct key_column *key, struct key_buffer *keys,
                                 uint64_t *deletes)
{
    struct cursor *rows = &images.rows;
    if (rows->is_broken || images.width != layout->count)
        return MALFORMED;
    if (images.change != ROWS_DELETED && !has_bit(images.present_after, key->index))
        return judge_missing_key(images.change, key);
    struct image_shape before = shape_of(images.present_before, layout, key);
    struct image_shape after = shape_of(images.present_after, layout, key);
    while (rows->left) {
        size_t left = rows->left;
        struct shmbloom_key old_value = read_image(rows, &before);
        if (images.change == ROWS_UPDATED_IN_PART)
            skip_value_options(rows, layout);
        struct shmbloom_key value = read_image(rows, &after);
        if (rows->is_broken || rows->left == left)
            return MALFORMED;
        if (is_same(old_value, value))
            continue;
        *deletes += images.change != ROWS_INSERTED;
        const char *fault =
            value.data ? add_key(keys, value, key, layout->sizes[key->index]) : NULL;
        if (fault)
            return fault;
    }
    return NULL;
}
