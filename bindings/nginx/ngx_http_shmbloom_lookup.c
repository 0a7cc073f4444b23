/* $arg_id is still encoded, $uri is decoded already, and "+" is a space in a query but not in a
 * path. A key's text does not say which it is, and a wrong guess would be a wrong "absent". So
 * each reading is asked for. */
#include "ngx_http_shmbloom_lookup.h"

/* Not ngx_unescape_uri(): that drops a stray "%", which applications keep. */
static bool add_decoded(struct ngx_http_shmbloom_lookup *lookup, ngx_str_t key, u_char plus,
                        ngx_pool_t *pool)
{
    u_char *space = ngx_pnalloc(pool, key.len);
    if (!space)
        return false;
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
    lookup->spellings[lookup->count++] = (struct shmbloom_key){space, len};
    return true;
}

bool ngx_http_shmbloom_spell(struct ngx_http_shmbloom_lookup *lookup, ngx_str_t key, bool exact,
                             ngx_pool_t *pool)
{
    lookup->spellings[0] = (struct shmbloom_key){key.data, key.len};
    lookup->count = 1;
    if (exact)
        return true;
    if (memchr(key.data, '%', key.len) && !add_decoded(lookup, key, '+', pool))
        return false;
    return !memchr(key.data, '+', key.len) || add_decoded(lookup, key, ' ', pool);
}

unsigned ngx_http_shmbloom_check(const struct ngx_http_shmbloom_lookup *lookup)
{
    unsigned miss = SHMBLOOM_ABSENT;
    for (size_t i = 0; i < lookup->count; i++) {
        const struct shmbloom_key *key = &lookup->spellings[i];
        unsigned answer = shmbloom_check(lookup->filter, key->data, key->len);
        if (answer == SHMBLOOM_UNCONFIRMED)
            miss = answer;
        else if (answer != SHMBLOOM_ABSENT)
            return answer;
    }
    return miss;
}

unsigned ngx_http_shmbloom_confirm(const struct ngx_http_shmbloom_lookup *lookup,
                                   struct shmbloom_ticket *ticket)
{
    uint8_t answers[NGX_HTTP_SHMBLOOM_MOST_SPELLINGS];
    bool is_final =
        shmbloom_try_check(lookup->filter, lookup->spellings, lookup->count, answers, ticket);
    if (memchr(answers, SHMBLOOM_MAYBE, lookup->count))
        return SHMBLOOM_MAYBE;
    if (!is_final)
        return SHMBLOOM_UNCONFIRMED;
    return memchr(answers, SHMBLOOM_UNKNOWN, lookup->count) ? SHMBLOOM_UNKNOWN : SHMBLOOM_ABSENT;
}
