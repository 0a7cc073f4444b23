/* nginx must not cache the variable: a rewrite, an internal redirect or a subrequest changes the
 * key, and the old key's "absent" would be a wrong 404.
 *
 * Yet it must not change at just any moment. nginx builds a string by reading each variable twice,
 * for its length and then for its bytes, so an answer that grew in between would overrun the
 * buffer. Hence the memo, which repeats an answer for the same key within one step of a request. */
#include "ngx_http_shmbloom_variable.h"

#include "ngx_http_shmbloom_filters.h"
#include "ngx_http_shmbloom_guard.h"
#include "ngx_http_shmbloom_lookup.h"

/* Stays the same while one handler runs without waiting. */
struct step {
    ngx_msec_t time_ms;
    ngx_int_t phase_handler;
    ngx_uint_t uri_changes;
};

struct memo {
    ngx_str_t key; /* data is NULL until there is an answer */
    struct step step;
    enum shmbloom_answer answer;
};

static const ngx_http_variable_value_t values[] = {
    [SHMBLOOM_ABSENT] = ngx_http_variable("absent"),
    [SHMBLOOM_MAYBE] = ngx_http_variable("maybe"),
    [SHMBLOOM_UNKNOWN] = ngx_http_variable("unknown"),
};

/* A subrequest has its own context, and an internal redirect clears it. */
static struct memo *find_memo(ngx_http_request_t *r, ngx_uint_t index)
{
    struct memo *memos = ngx_http_get_module_ctx(r, ngx_http_shmbloom_module);
    if (!memos) {
        const struct ngx_http_shmbloom_conf *conf =
            ngx_http_get_module_main_conf(r, ngx_http_shmbloom_module);
        memos = ngx_pcalloc(r->pool, conf->variable_count * sizeof *memos);
        ngx_http_set_ctx(r, memos, ngx_http_shmbloom_module);
    }
    return memos ? &memos[index] : NULL;
}

static bool memo_applies(const struct memo *memo, ngx_str_t key, struct step step)
{
    return memo->key.data && memo->step.time_ms == step.time_ms &&
           memo->step.phase_handler == step.phase_handler &&
           memo->step.uri_changes == step.uri_changes && memo->key.len == key.len &&
           ngx_memcmp(memo->key.data, key.data, key.len) == 0;
}

/* A variable cannot wait for a confirmation, but it can use the one that a guard has waited for. */
static enum shmbloom_answer ask(ngx_http_request_t *r,
                                const struct ngx_http_shmbloom_variable *variable, ngx_str_t key)
{
    struct ngx_http_shmbloom_lookup lookup = {.filter = variable->filter};
    if (!ngx_http_shmbloom_spell(&lookup, key, variable->key.exact, r->pool))
        return SHMBLOOM_UNKNOWN;
    unsigned answer = ngx_http_shmbloom_check(&lookup);
    const struct shmbloom_ticket *confirmed =
        answer == SHMBLOOM_UNCONFIRMED ? ngx_http_shmbloom_refusal_ticket(r, lookup.filter) : NULL;
    if (confirmed) {
        struct shmbloom_ticket ticket = *confirmed;
        answer = ngx_http_shmbloom_confirm(&lookup, &ticket);
    }
    return answer == SHMBLOOM_UNCONFIRMED ? SHMBLOOM_UNKNOWN : answer;
}

static enum shmbloom_answer look_up(ngx_http_request_t *r,
                                    struct ngx_http_shmbloom_variable *variable)
{
    ngx_str_t key;
    struct memo *memo = find_memo(r, variable->index);
    if (!memo || ngx_http_shmbloom_read_key(r, &variable->key, &key) != NGX_OK)
        return SHMBLOOM_UNKNOWN;

    struct step step = {ngx_current_msec, r->phase_handler, r->uri_changes};
    if (!memo_applies(memo, key, step)) {
        memo->key = key;
        memo->step = step;
        memo->answer = ask(r, variable, key);
        ngx_http_shmbloom_note_answer(r, variable->filter, memo->answer);
    }
    return memo->answer;
}

static ngx_int_t get_value(ngx_http_request_t *r, ngx_http_variable_value_t *value, uintptr_t data)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): nginx passes the pointer as an integer */
    *value = values[look_up(r, (struct ngx_http_shmbloom_variable *)data)];
    return NGX_OK;
}

ngx_int_t ngx_http_shmbloom_define(ngx_conf_t *cf, const ngx_str_t *word,
                                   struct ngx_http_shmbloom_variable *variable)
{
    if (word->data[0] != '$') {
        ngx_conf_log_error(NGX_LOG_EMERG, cf, 0,
                           "shmbloom: \"%V\" is not a variable; write "
                           "\"shmbloom $variable FILTER KEY;\"",
                           word);
        return NGX_ERROR;
    }
    ngx_str_t name = {word->len - 1, word->data + 1};
    ngx_http_variable_t *entry = ngx_http_add_variable(cf, &name, NGX_HTTP_VAR_NOCACHEABLE);
    if (!entry)
        return NGX_ERROR;
    /* If `map` or `set` has defined this name, nginx returned their variable, with other flags. */
    if (entry->flags != NGX_HTTP_VAR_NOCACHEABLE) {
        ngx_conf_log_error(NGX_LOG_EMERG, cf, 0, "the duplicate \"%V\" variable", &name);
        return NGX_ERROR;
    }
    entry->get_handler = get_value;
    entry->data = (uintptr_t)variable;
    return NGX_OK;
}
