/* $arg_id is still encoded, $uri is decoded already, and "+" is a space in a query but not in a
 * path. A key's text does not say which it is, and a wrong guess would be a wrong "absent". So
 * each reading is asked for. */
#include "ngx_http_shmbloom_spellings.h"

/* Not ngx_unescape_uri(): that drops a stray "%", which applications keep. */
static enum shmbloom_answer check_decoded(struct shmbloom *filter, ngx_str_t key, u_char plus,
                                          u_char *space)
{
    size_t len = 0;
    for (size_t at = 0; at < key.len; at++) {
        u_char byte = key.data[at];
        ngx_int_t code =
            byte == '%' && key.len - at > 2 ? ngx_hextoi(&key.data[at + 1], 2) : NGX_ERROR;
        if (code == NGX_ERROR) {
            space[len++] = byte == '+' ? plus : byte;
        } else {
            space[len++] = (u_char)code;
            at += 2;
        }
    }
    return shmbloom_check(filter, space, len);
}

enum shmbloom_answer ngx_http_shmbloom_check_spellings(struct shmbloom *filter, ngx_str_t key,
                                                       ngx_pool_t *pool)
{
    enum shmbloom_answer answer = shmbloom_check(filter, key.data, key.len);
    if (answer != SHMBLOOM_ABSENT)
        return answer;
    bool has_percent = memchr(key.data, '%', key.len);
    bool has_plus = memchr(key.data, '+', key.len);
    if (!has_percent && !has_plus)
        return answer;

    u_char *space = ngx_pnalloc(pool, key.len);
    if (!space)
        return SHMBLOOM_UNKNOWN;
    if (has_percent)
        answer = check_decoded(filter, key, '+', space);
    if (has_plus && answer == SHMBLOOM_ABSENT)
        answer = check_decoded(filter, key, ' ', space);
    return answer;
}
