/* A mysql:// URL. Any part of one may be a mistyped password, so no message may repeat it. */
#include "fuzz.h"
#include "mysql/url.h"

#define SECRET "s3cr"

void target_run(const uint8_t *data, size_t size)
{
    static struct server_url url;
    struct problem problem = {0};
    char *text = strndup((const char *)data, size);
    require(text);
    if (server_url_read(&url, &(struct database_address){text}, &problem)) {
        require(*url.user && *url.schema && url.port <= UINT16_MAX);
        require(!*url.ca || url.tls == TLS_VERIFY_IDENTITY);
        require(!*url.certificate || url.tls >= TLS_REQUIRED);
    } else {
        require(problem.is_permanent && *problem.text && !strstr(problem.text, SECRET));
        fuzz_require_plain(problem.text, strlen(problem.text));
    }
    free(text);
}

void target_make_seeds(void)
{
    static const char *const seeds[] = {
        "mysql://user:" SECRET "%40@db.example:3306/shop?ssl-ca=/a.pem&ssl-cert=b&ssl-key=c",
        "mariadb://" SECRET "@[::1]/" SECRET "?ssl-mode=required&replica=yes",
        "mysql://user@localhost/shop?socket=/" SECRET "&ssl-mode=disabled&replica=no",
    };
    for (size_t i = 0; i < COUNT_OF(seeds); i++)
        fuzz_seed(seeds[i], strlen(seeds[i]));
}
