/* Keys that are written as CSV or TSV must be read back as they were, and their rows too. */
#include "reading.h"

#include <stdio.h>

enum {
    TSV = 1,
    QUOTES_ALL = 2,
    UNDECLARED = 4, /* such a table may be refused as ambiguous, but never misread */
};

static void write_cell(FILE *table, struct shmbloom_key cell, uint8_t flags)
{
    static const char special[] = "\\\t\n\r";
    const char *text = cell.data;
    bool quoted = !(flags & TSV) && (flags & QUOTES_ALL);
    for (size_t i = 0; i < cell.len; i++)
        quoted = quoted || (!(flags & TSV) && strchr(",\"\r\n", text[i]));
    fputs(quoted ? "\"" : "", table);
    for (size_t i = 0; i < cell.len; i++) {
        const char *escaped = flags & TSV ? strchr(special, text[i]) : NULL;
        if (escaped || (quoted && text[i] == '"'))
            fputc(escaped ? '\\' : '"', table);
        fputc(escaped ? "\\tnr"[escaped - special] : text[i], table);
    }
    fputs(quoted ? "\"" : "", table);
}

static void write_row(struct list *table, struct list *records, struct shmbloom_key key,
                      uint8_t flags)
{
    fflush(table->stream);
    size_t start = table->size;
    write_cell(table->stream, key, flags);
    fputc(flags & TSV ? '\t' : ',', table->stream);
    write_cell(table->stream, start ? key : (struct shmbloom_key){"sku", 3}, flags);
    fputs(flags & TSV ? "\n" : "\r\n", table->stream);
    fflush(table->stream);
    list_put(records, (struct shmbloom_key){table->bytes + start, table->size - start});
}

/* The input is flags, and then keys with NULs between them. */
void target_run(const uint8_t *data, size_t size)
{
    uint8_t flags;
    fuzz_take(&flags, sizeof flags, &data, &size);
    struct list table;
    struct list keys;
    struct list records;
    list_open(&table);
    list_open(&keys);
    list_open(&records);
    write_row(&table, &records, (struct shmbloom_key){"id", 2}, flags);
    for (size_t at = 0; at < size;) {
        struct shmbloom_key key = {data + at, strnlen((const char *)data + at, size - at)};
        write_row(&table, &records, key, flags);
        list_put(&keys, key);
        at += key.len + 1;
    }
    enum format_name name = flags & TSV          ? FORMAT_TSV
                            : flags & UNDECLARED ? FORMAT_NOT_GIVEN
                                                 : FORMAT_CSV;
    struct request request = {{{name, .exact = true, .columns = {"sku"}, 1, .records = true}}};
    struct reading reading;
    reading_take(&reading, &request, table.bytes, table.size);
    require(reading.accepted || size > BATCH_LONGEST_KEY / 2 || memmem(data, size, "sku", 3) ||
            memchr(data, 'S', size) || memchr(data, 'K', size) || memchr(data, 'U', size));
    require(!reading.accepted ||
            (list_equals(&reading.keys, &keys) && list_equals(&reading.records, &records)));
    reading_forget(&reading);
    list_close(&table);
    list_close(&keys);
    list_close(&records);
}

void target_make_seeds(void)
{
    SEED("\0plain\0A,1\0 B\"2 \0two\r\nlines\0\0last");
    SEED("\1plain\0a\\b\0\"open\0tab\there\0\\N\0cr\r");
    SEED("\6a;sku\n0;1\0b\0# c\0(1 row)");
}
