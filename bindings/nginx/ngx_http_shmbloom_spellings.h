/* Checking a key that may or may not be URL-encoded. */
#ifndef NGX_HTTP_SHMBLOOM_SPELLINGS_H
#define NGX_HTTP_SHMBLOOM_SPELLINGS_H

#include <ngx_config.h>
#include <ngx_core.h>

#include <shmbloom.h>

/* "Absent" only if the key is absent as it stands, percent-decoded, and decoded as a form field. */
enum shmbloom_answer ngx_http_shmbloom_check_spellings(struct shmbloom *filter, ngx_str_t key,
                                                       ngx_pool_t *pool);

#endif
