/* shmbloom import */
#include "import/import.h"
#include "cli/commands.h"

int command_import(const struct options *options)
{
    return import_run(options) ? EXIT_OK : EXIT_ERROR;
}
