/* The usual key is one variable. Reading that in place saves the script engine's two passes, an
 * allocation and a copy. */
#include "ngx_http_shmbloom_key.h"

static bool is_one_variable(const ngx_str_t *word)
{
    /* $1 is a capture of a regular expression, and not a variable. */
    if (word->len < 2 || word->data[0] != '$' || isdigit(word->data[1]))
        return false;
    for (size_t i = 1; i < word->len; i++)
        if (!isalnum(word->data[i]) && word->data[i] != '_')
            return false;
    return true;
}

ngx_int_t ngx_http_shmbloom_compile_key(ngx_conf_t *cf, ngx_str_t *word,
                                        struct ngx_http_shmbloom_key *key)
{
    if (is_one_variable(word)) {
        ngx_str_t name = {word->len - 1, word->data + 1};
        key->sole_variable = ngx_http_get_variable_index(cf, &name);
        return key->sole_variable == NGX_ERROR ? NGX_ERROR : NGX_OK;
    }
    key->sole_variable = NGX_ERROR;
    ngx_http_compile_complex_value_t job = {.cf = cf, .value = word, .complex_value = &key->value};
    return ngx_http_compile_complex_value(&job);
}

ngx_int_t ngx_http_shmbloom_read_key(ngx_http_request_t *r, struct ngx_http_shmbloom_key *key,
                                     ngx_str_t *text)
{
    if (key->sole_variable == NGX_ERROR)
        return ngx_http_complex_value(r, &key->value, text);
    const ngx_http_variable_value_t *value =
        ngx_http_get_flushed_variable(r, (ngx_uint_t)key->sole_variable);
    if (!value)
        return NGX_ERROR;
    if (value->not_found || value->len == 0)
        *text = (ngx_str_t)ngx_string("");
    else
        *text = (ngx_str_t){value->len, value->data};
    return NGX_OK;
}
