#include "listen/reply.h"

#include <shmbloom.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void put_line(struct replies *out, char mark, const void *text, size_t len)
{
    buffer_append(&out->buffer, &mark, 1);
    buffer_append(&out->buffer, text, len);
    buffer_append(&out->buffer, "\r\n", 2);
}

static void put_number(struct replies *out, char mark, int64_t value)
{
    char space[SHMBLOOM_INT_KEY_BYTES];
    struct shmbloom_key digits = shmbloom_int_key(value, space);
    put_line(out, mark, digits.data, digits.len);
}

void reply_simple(struct replies *out, const char *text)
{
    put_line(out, '+', text, strlen(text));
}

void reply_integer(struct replies *out, int64_t value)
{
    put_number(out, ':', value);
}

void reply_bulk(struct replies *out, const void *data, size_t len)
{
    put_number(out, '$', (int64_t)len);
    buffer_append(&out->buffer, data, len);
    buffer_append(&out->buffer, "\r\n", 2);
}

void reply_text(struct replies *out, const char *text)
{
    reply_bulk(out, text, strlen(text));
}

void reply_null(struct replies *out)
{
    if (out->is_resp3)
        put_line(out, '_', "", 0);
    else
        put_number(out, '$', -1);
}

void reply_boolean(struct replies *out, bool value)
{
    static const char *const texts[2][2] = {{":0\r\n", ":1\r\n"}, {"#f\r\n", "#t\r\n"}};
    buffer_append(&out->buffer, texts[out->is_resp3][value], 4);
}

void reply_error(struct replies *out, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *at = text; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f')
            *at = ' ';
    put_line(out, '-', text, strlen(text));
}

void reply_array(struct replies *out, size_t count)
{
    put_number(out, '*', (int64_t)count);
}

void reply_map(struct replies *out, size_t pairs)
{
    put_number(out, out->is_resp3 ? '%' : '*', (int64_t)(out->is_resp3 ? pairs : 2 * pairs));
}
