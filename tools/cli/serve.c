/* shmbloom serve, and shmbloom metrics */
#include "serve/serve.h"
#include "cli/commands.h"
#include "serve/metrics.h"

int command_serve(const struct options *options)
{
    const char *path = options->keys[0];
    return (options->dry_run ? serve_check(path) : serve_run(path)) ? EXIT_OK : EXIT_ERROR;
}

int command_metrics(const struct options *options)
{
    (void)options;
    return metrics_print(stdout) ? EXIT_OK : EXIT_ERROR;
}
