/* shmbloom listen: serve, with one section that comes from the command line. */
#include "cli/commands.h"
#include "serve/config.h"
#include "serve/serve.h"

int command_listen(const struct options *options)
{
    struct section *section = config_for_listener(options);
    return section && serve_run_section(section) ? EXIT_OK : EXIT_ERROR;
}
