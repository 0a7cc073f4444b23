/* shmbloom evict, and shmbloom leave */
#include "cli/commands.h"
#include "fleet/members.h"

int command_evict(const struct options *options)
{
    bool ok = members_evict(options->name, options->keys[0], options->input.timeout_ms);
    return ok ? EXIT_OK : EXIT_ERROR;
}

int command_leave(const struct options *options)
{
    return members_leave(options->name, options->input.timeout_ms) ? EXIT_OK : EXIT_ERROR;
}
