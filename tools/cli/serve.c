/* shmbloom serve */
#include "serve/serve.h"
#include "cli/commands.h"

int command_serve(const struct options *options)
{
    const char *path = options->keys[0];
    return (options->dry_run ? serve_check(path) : serve_run(path)) ? EXIT_OK : EXIT_ERROR;
}
