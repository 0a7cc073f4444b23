/* Asking a filter for a key that may or may not be URL-encoded. Nothing here waits. */
#ifndef NGX_HTTP_SHMBLOOM_LOOKUP_H
#define NGX_HTTP_SHMBLOOM_LOOKUP_H

#include <ngx_config.h>
#include <ngx_core.h>

#include <shmbloom.h>

#define NGX_HTTP_SHMBLOOM_MOST_SPELLINGS 3

struct ngx_http_shmbloom_lookup {
    struct shmbloom *filter;
    /* The key as it stands, percent-decoded, and decoded as a form field, where these differ. */
    struct shmbloom_key spellings[NGX_HTTP_SHMBLOOM_MOST_SPELLINGS];
    size_t count;
};

/* Fill in the spellings. With `exact`, the key is the only one. False if there is no memory. */
bool ngx_http_shmbloom_spell(struct ngx_http_shmbloom_lookup *lookup, ngx_str_t key, bool exact,
                             ngx_pool_t *pool);

/* An enum shmbloom_answer, which is "absent" only if every spelling is; or SHMBLOOM_UNCONFIRMED. */
unsigned ngx_http_shmbloom_check(const struct ngx_http_shmbloom_lookup *lookup);

/* The same as of a ticket. If the answer is still unconfirmed, the follower has been asked. */
unsigned ngx_http_shmbloom_confirm(const struct ngx_http_shmbloom_lookup *lookup,
                                   struct shmbloom_ticket *ticket);

#endif
