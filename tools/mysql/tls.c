/* Told to use TLS without verifying, libmariadb carries on in the clear with a server that has
 * none. It still takes the connection to be secure, and so sends MySQL the bare password.
 *
 * Its only hook between the server's greeting and the first reply is an authentication plugin. So
 * each login starts with one of ours, which settles whether there is TLS and sends no credentials.
 * The server then asks for the user's true plugin. */
#include "mysql/tls.h"

#include <mysql/plugin_auth.h>
#include <pthread.h>

/* These are in <mysql/client_plugin.h>, which includes a header that libmariadb does not install.
 * The library checks the interface's version. */
#define AUTHENTICATION_PLUGIN 2
#define AUTHENTICATION_INTERFACE 0x0100
struct authentication_plugin {
    struct st_mysql_client_plugin header;
    int (*authenticate)(MYSQL_PLUGIN_VIO *vio, MYSQL *mysql);
    void *hash_password; /* from libmariadb 3.4 on; it is optional */
};

static bool offers_tls(const MYSQL *mysql)
{
    return mysql->server_capabilities & CLIENT_SSL;
}

static int send_nothing(MYSQL_PLUGIN_VIO *vio)
{
    return vio->write_packet(vio, (const unsigned char *)"", 0) ? CR_ERROR : CR_OK;
}

static int prefer_tls(MYSQL_PLUGIN_VIO *vio, MYSQL *mysql)
{
    my_bool uses_tls = (my_bool)offers_tls(mysql);
    return mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &uses_tls) ? CR_ERROR : send_nothing(vio);
}

static int require_tls(MYSQL_PLUGIN_VIO *vio, MYSQL *mysql)
{
    return offers_tls(mysql) ? send_nothing(vio) : CR_ERROR;
}

static struct authentication_plugin preferring = {
    {AUTHENTICATION_PLUGIN, AUTHENTICATION_INTERFACE, "shmbloom_prefer_tls"}, prefer_tls};
static struct authentication_plugin requiring = {
    {AUTHENTICATION_PLUGIN, AUTHENTICATION_INTERFACE, "shmbloom_require_tls"}, require_tls};

static bool register_plugins(MYSQL *mysql)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool are_registered;
    pthread_mutex_lock(&lock);
    bool ok = are_registered =
        are_registered || (mysql_client_register_plugin(mysql, &preferring.header) &&
                           mysql_client_register_plugin(mysql, &requiring.header));
    pthread_mutex_unlock(&lock);
    return ok;
}

static bool set_path(MYSQL *mysql, enum mysql_option option, const char *path)
{
    return !*path || !mysql_options(mysql, option, path);
}

bool tls_set_options(MYSQL *mysql, const struct server_url *url)
{
    my_bool uses_tls = (my_bool)(url->tls != TLS_DISABLED);
    my_bool verifies = (my_bool)(url->tls == TLS_VERIFY_IDENTITY);
    const char *plugin = url->tls == TLS_PREFERRED ? preferring.header.name : requiring.header.name;
    return !mysql_options(mysql, MYSQL_OPT_SSL_ENFORCE, &uses_tls) &&
           !mysql_options(mysql, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &verifies) &&
           set_path(mysql, MYSQL_OPT_SSL_CA, url->ca) &&
           set_path(mysql, MYSQL_OPT_SSL_CERT, url->certificate) &&
           set_path(mysql, MYSQL_OPT_SSL_KEY, url->key) &&
           (!uses_tls ||
            (register_plugins(mysql) && !mysql_options(mysql, MYSQL_DEFAULT_AUTH, plugin)));
}

bool tls_was_missing(const MYSQL *mysql, const struct server_url *url)
{
    return url->tls >= TLS_REQUIRED && mysql->server_capabilities && !offers_tls(mysql);
}
