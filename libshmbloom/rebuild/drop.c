#include "rebuild/drop.h"

#include "handle/view.h"
#include "os/error.h"

#include <errno.h>
#include <unistd.h>

static int unlink_path(const struct path *path)
{
    if (unlink(path->text) == 0)
        return 0;
    return errno == ENOENT ? -ENOENT : error_meaning(EPERM, SHMBLOOM_E_NOT_PERMITTED);
}

static int unlink_file(const struct file *file)
{
    struct stat status;
    int error = file_stat(file, &status);
    if (error)
        return error;
    return unlink_path(&file->path);
}

static int drop_locked(struct admin *admin, bool only_unused)
{
    /* /dev/shm is sticky. Ask first, so that a refused drop disturbs no worker. */
    struct stat status;
    int error = file_stat(admin->segment->file, &status);
    if (error)
        return error;
    if (geteuid() != 0 && geteuid() != status.st_uid)
        return SHMBLOOM_E_NOT_PERMITTED;

    struct state before = admin->state;
    struct state dropped = before;
    dropped.flags |= STATE_DROPPED;
    error = admin_publish(admin, &dropped);
    if (error)
        return error;
    fault_point("drop.published");
    /* [swap] An add that has not claimed a journal position by now will see the new word. */
    if (only_unused && !journal_is_unused(&admin->segment->journal))
        error = -ENOTEMPTY;
    else
        error = unlink_file(admin->segment->file);
    if (error)
        admin_publish(admin, &before);
    return error;
}

void drop_if_unused(struct admin *admin)
{
    if (journal_is_unused(&admin->segment->journal))
        drop_locked(admin, true);
}

/* Opens by name rather than through a handle, to which a dropped filter is missing. */
static int drop_named(const struct path *path, bool only_dropped)
{
    struct segment *segment;
    int error = segment_open(&segment, path, true);
    if (error)
        return error;
    struct state state;
    uint64_t word;
    struct admin admin;
    if (only_dropped && (state_read(segment, &state, &word) != 0 || !(state.flags & STATE_DROPPED)))
        error = -EEXIST;
    else
        error = admin_lock(&admin, segment, LOCK_REBUILD);
    segment_release(segment);
    if (error)
        return error;
    bool is_in_use = only_dropped && !(admin.state.flags & STATE_DROPPED);
    error = is_in_use ? -EEXIST : drop_locked(&admin, false);
    admin_unlock(&admin);
    return error;
}

int drop_vacate(const struct path *path)
{
    struct stat status;
    return drop_named(path, true) == 0 || lstat(path->text, &status) != 0 ? 0 : -EEXIST;
}

int shmbloom_drop(struct shmbloom *filter)
{
    if (!filter->writable)
        return -EROFS;
    int error = drop_named(&filter->path, false);
    /* There is no state to publish in a damaged segment, and it answers "unknown" already. */
    if (error == SHMBLOOM_E_DAMAGED)
        error = unlink_path(&filter->path);
    view_refresh(filter, true);
    return error;
}
