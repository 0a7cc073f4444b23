#include "database/backends.h"

#include "common/message.h"

#include <string.h>

#define DEFAULT_PUBLICATION "shmbloom"

#ifdef HAVE_POSTGRES
#define POSTGRES_BACKEND (&postgres_backend)
#else
#define POSTGRES_BACKEND NULL
#endif

#ifdef HAVE_MYSQL
#define MYSQL_BACKEND (&mysql_backend)
#else
#define MYSQL_BACKEND NULL
#endif

static const struct {
    const char *scheme;
    const char *build_option;
    const struct backend *backend;
} backends[] = {
    {"postgresql://", "postgres", POSTGRES_BACKEND},
    {"postgres://", "postgres", POSTGRES_BACKEND},
    {"mysql://", "mysql", MYSQL_BACKEND},
    {"mariadb://", "mysql", MYSQL_BACKEND},
};

const struct backend *backend_of_url(const char *url)
{
    for (size_t i = 0; i < sizeof backends / sizeof backends[0]; i++)
        if (strncmp(url, backends[i].scheme, strlen(backends[i].scheme)) == 0) {
            if (!backends[i].backend)
                complain("this build cannot read %s.\nBuild with -D%s=enabled.", backends[i].scheme,
                         backends[i].build_option);
            return backends[i].backend;
        }
    complain("the database's URL must start with postgresql:// or mysql://");
    return NULL;
}

static void tell(const char *text)
{
    complain("%s", text);
}

struct database_address database_address_of(const struct database_options *options)
{
    return (struct database_address){
        options->url, options->password_file,
        options->publication ? options->publication : DEFAULT_PUBLICATION, tell};
}

struct column_name column_name_of(const struct database_options *options)
{
    return (struct column_name){options->table, options->column};
}
