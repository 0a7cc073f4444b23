/* The key reader, under any of its options. Its keys must not depend on how the bytes arrive, and
 * where the rule is simple they must be those that a plain reading gives. */
#include "fuzz.h"
#include "input/reader.h"

#include <unistd.h>
#include <unistr.h>

enum {
    EXACT = 1,
    NUL = 2,
    WHOLE_LINES = 4,
    QUOTE_AS_TABLE = 8, /* the text is keys with NULs between, and the target writes their table */
};

/* The input's first bytes. The rest is the text. */
struct choices {
    uint8_t flags;
    uint8_t path;
    uint8_t column;
    uint8_t delimiter;
    uint8_t encoding;
    uint8_t piece_bytes;
};

static const char *const paths[] = {"keys", "keys.csv", "keys.tsv"};
static const char *const columns[] = {NULL, "sku", "1", "2", "40", "Größe"};
static const char delimiters[] = {0, ',', ';', '\t', '|'};
static const char *const encodings[] = {NULL, "UTF-16LE", "windows-1252", "windows-1258",
                                        "SHIFT_JIS"};
#define CHOSEN(array, byte) (array)[(byte) < COUNT_OF(array) ? (byte) : 0]

/* Keys, each after its length. */
struct list {
    FILE *stream;
    char *bytes;
    size_t size;
};

static int pieced_fd = -1;
static size_t piece_bytes;

ssize_t read_a_piece(int fd, void *to, size_t bytes) IN_PLACE_OF(read);
ssize_t real_read(int fd, void *to, size_t bytes) THE_REAL(read);

ssize_t read_a_piece(int fd, void *to, size_t bytes)
{
    return real_read(fd, to, fd == pieced_fd && bytes > piece_bytes ? piece_bytes : bytes);
}

static void list_open(struct list *list)
{
    list->stream = open_memstream(&list->bytes, &list->size);
    require(list->stream);
}

static void list_put(struct list *list, struct shmbloom_key key)
{
    fwrite(&key.len, sizeof key.len, 1, list->stream);
    fwrite(key.data, 1, key.len, list->stream);
}

static void list_close(struct list *list)
{
    fclose(list->stream);
    free(list->bytes);
}

static bool list_equals(struct list *a, struct list *b)
{
    require(fflush(a->stream) == 0 && fflush(b->stream) == 0);
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

struct reading {
    struct list keys;
    struct list aliases[ALIAS_SORTS];
    bool is_text;
    bool accepted;
};

static bool take_batch(void *context, const struct batch *batch)
{
    struct reading *reading = context;
    require(batch->count <= BATCH_KEYS);
    for (const struct shmbloom_key *key = batch->keys; key < batch->keys + batch->count; key++) {
        list_put(&reading->keys, *key);
        require(key->len <= BATCH_LONGEST_KEY);
        require(!reading->is_text || (key->len && !u8_check(key->data, key->len) &&
                                      batch_trim(key->data, key->len).len == key->len));
    }
    for (int sort = 0; sort < ALIAS_SORTS; sort++) {
        const struct aliases *aliases = &batch->aliases[sort];
        require(reading->is_text || !aliases->count);
        for (size_t i = 0; i < aliases->count; i++) {
            struct shmbloom_key alias = aliases->keys[i];
            list_put(&reading->aliases[sort], alias);
            require(aliases->index[i] < batch->count && !u8_check(alias.data, alias.len));
            require(sort != ALIAS_PADDED ||
                    batch_trim(alias.data, alias.len).data == batch->keys[aliases->index[i]].data);
        }
    }
    return true;
}

static void read_keys(struct reading *reading, int fd, const struct choices *choices,
                      const struct reader_options *options, bool in_pieces)
{
    static struct sink sink;
    struct input input;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    require(input_open(
        &input,
        &(struct input_options){.path = path, .encoding = CHOSEN(encodings, choices->encoding)}));
    input.options.path = CHOSEN(paths, choices->path);
    input.is_file = !options->whole_lines;
    pieced_fd = in_pieces ? input.fd : -1;
    piece_bytes = choices->piece_bytes + 1U;
    list_open(&reading->keys);
    for (int sort = 0; sort < ALIAS_SORTS; sort++)
        list_open(&reading->aliases[sort]);
    reading->is_text = !options->exact && !options->nul;
    sink = (struct sink){take_batch, reading};
    fuzz_begin_messages();
    reading->accepted = reader_run(&input, options, &sink);
    fuzz_end_messages(reading->accepted);
    pieced_fd = -1;
    input_close(&input);
}

static void forget(struct reading *reading)
{
    list_close(&reading->keys);
    for (int sort = 0; sort < ALIAS_SORTS; sort++)
        list_close(&reading->aliases[sort]);
}

static void require_plain_reading(struct reading *reading, const char *text, size_t size,
                                  char terminator)
{
    struct list expected;
    list_open(&expected);
    for (size_t start = 0, end = 0; start < size; start = ++end) {
        while (end < size && text[end] != terminator && !(reading->is_text && text[end] == '\r'))
            end++;
        struct shmbloom_key key = {text + start, end - start};
        if (!reading->is_text || (key = batch_trim(key.data, key.len)).len)
            list_put(&expected, key);
    }
    require(list_equals(&reading->keys, &expected));
    list_close(&expected);
}

/* A table may be refused as ambiguous, but never misread. */
static void read_quoted(const char *text, size_t size)
{
    struct list table;
    list_open(&table);
    fputs("id,sku\r\n", table.stream);
    for (size_t i = 0; i < size; i++) {
        fputs(i == 0 || !text[i - 1] ? "7,\"" : "", table.stream);
        fputs(text[i] == '"' ? "\"\"" : (char[]){text[i], '\0'}, table.stream);
        fputs(i + 1 == size || !text[i] ? "\"\r\n" : "", table.stream);
    }
    fflush(table.stream);
    int fd = fuzz_file(table.bytes, table.size);
    struct reading reading;
    read_keys(&reading, fd, &(struct choices){0},
              &(struct reader_options){.exact = true, .column = "sku"}, false);
    if (reading.accepted)
        require_plain_reading(&reading, text, size, '\0');
    forget(&reading);
    list_close(&table);
    close(fd);
}

static void read_twice(const struct choices *choices, const char *text, size_t size)
{
    struct reader_options options = {choices->flags & EXACT, choices->flags & NUL,
                                     .whole_lines = choices->flags & WHOLE_LINES};
    if (!options.nul) {
        options.column = CHOSEN(columns, choices->column);
        options.delimiter = CHOSEN(delimiters, choices->delimiter);
    }
    int fd = fuzz_file(text, size);
    struct reading whole;
    struct reading pieces;
    read_keys(&whole, fd, choices, &options, false);
    read_keys(&pieces, fd, choices, &options, true);
    require(whole.accepted == pieces.accepted);
    require(!whole.accepted || list_equals(&whole.keys, &pieces.keys));
    for (int sort = 0; whole.accepted && sort < ALIAS_SORTS; sort++)
        require(list_equals(&whole.aliases[sort], &pieces.aliases[sort]));

    bool is_table = options.column || options.delimiter ||
                    (whole.is_text && CHOSEN(paths, choices->path) != paths[0]);
    if (!is_table && !CHOSEN(encodings, choices->encoding)) {
        bool is_utf8 = !u8_check((const uint8_t *)text, size) && !memchr(text, '\0', size);
        require(options.whole_lines || size > BATCH_LONGEST_KEY ||
                whole.accepted == (is_utf8 || !whole.is_text));
        if (whole.accepted)
            require_plain_reading(&whole, text, size, options.nul ? '\0' : '\n');
    }
    forget(&whole);
    forget(&pieces);
    close(fd);
}

void target_run(const uint8_t *data, size_t size)
{
    struct choices choices;
    fuzz_take(&choices, sizeof choices, &data, &size);
    if (choices.flags & QUOTE_AS_TABLE)
        read_quoted((const char *)data, size);
    else
        read_twice(&choices, (const char *)data, size);
}

#define SEED(choices_and_text) fuzz_seed(choices_and_text, sizeof(choices_and_text) - 1)

void target_make_seeds(void)
{
    SEED("\0\0\0\0\0\2\xef\xbb\xbf one\r\ntwo\xc2\xa0\r\rthree\n\n\xe2\x80\x8b\nfour");
    SEED("\0\0\0\0\0\1plain\ncafe\xcc\x81\xc2\xa0x\n\xe1\x84\x80\xe1\x85\xa1\n");
    SEED("\1\0\0\0\0\0raw \xff\r\n\nbytes\n");
    SEED("\6\0\0\0\0\3one\0two\nlines\0");
    SEED("\0\1\1\0\0\5Report\r\n\r\nid,sku,name\r\n1, \"A,1\" ,x\r\n2,\"B\"\"\n2\",5\" nail\r\n");
    SEED("\0\1\3\0\0\1sep=;\nid;sku\n1;1.23457E+15\n");
    SEED("\0\2\0\0\0\7sku\nA-1\nA-2\n");
    SEED("\4\0\2\3\0\7a\tb\n1\t2\n3\t4\t\n");
    SEED("\0\0\5\2\2\1Nr;Gr\xf6\xdf\x65\n1;XL\n");
    SEED("\0\0\0\0\1\2\xff\xfeo\0n\0\r\0\n\0\x3d\xd8\0\xde");
    SEED("\10\0\0\0\0\0A,1\0 B\"2 \0two\r\nlines\0\0last");
}
