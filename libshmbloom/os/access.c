#include "os/access.h"
#include "os/error.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* A group's entry lists all its members. */
#define ENTRY_BYTES ((size_t)1 << 20)

/* Only root can set or see this, so it shows that root chose the segment's owner. */
#define VOUCHED "trusted.shmbloom"

static int parse_id(const char *text, unsigned *id)
{
    size_t digits = strspn(text, "0123456789");
    unsigned long value = strtoul(text, NULL, 10);
    if (digits == 0 || text[digits] != '\0' || value >= UINT32_MAX)
        return SHMBLOOM_E_NO_SUCH_USER;
    *id = (unsigned)value;
    return 0;
}

/* For a name that a look-up did not find. Its other errors are ways of saying just that. */
static int take_as_number(const char *name, unsigned *id, int lookup_error)
{
    int error = parse_id(name, id);
    bool undecided = lookup_error == ENOMEM || lookup_error == EIO || lookup_error == EMFILE ||
                     lookup_error == ENFILE;
    errno = lookup_error;
    return error && undecided ? error_from_errno() : error;
}

static int find_owner(const char *name, uid_t *id, char *buffer)
{
    struct passwd entry;
    struct passwd *found = NULL;
    int error = getpwnam_r(name, &entry, buffer, ENTRY_BYTES, &found);
    if (!found)
        return take_as_number(name, id, error);
    *id = found->pw_uid;
    return 0;
}

static int find_group(const char *name, gid_t *id, char *buffer)
{
    struct group entry;
    struct group *found = NULL;
    int error = getgrnam_r(name, &entry, buffer, ENTRY_BYTES, &found);
    if (!found)
        return take_as_number(name, id, error);
    *id = found->gr_gid;
    return 0;
}

int access_resolve(struct access *access, const struct shmbloom_options *options)
{
    *access = (struct access){(uid_t)-1, (gid_t)-1, options->mode};
    if (!options->owner && !options->group)
        return 0;
    char *buffer = malloc(ENTRY_BYTES);
    if (!buffer)
        return -ENOMEM;
    int error = options->owner ? find_owner(options->owner, &access->owner, buffer) : 0;
    if (!error && options->group)
        error = find_group(options->group, &access->group, buffer);
    free(buffer);
    return error;
}

#ifndef __GLIBC__
static bool group_member(gid_t group)
{
    int count = getgroups(0, NULL);
    gid_t *groups = count > 0 ? calloc((size_t)count, sizeof *groups) : NULL;
    count = groups ? getgroups(count, groups) : 0;
    while (count > 0 && groups[count - 1] != group)
        count--;
    free(groups);
    return count > 0;
}
#endif

int access_verify_owner(const struct access *access, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_from_errno();
    bool related = status.st_uid == 0 || status.st_uid == geteuid() ||
                   status.st_uid == access->owner || status.st_gid == getegid() ||
                   group_member(status.st_gid) || fgetxattr(fd, VOUCHED, NULL, 0) >= 0;
    return related ? 0 : SHMBLOOM_E_UNTRUSTED_OWNER;
}

int access_apply(const struct access *access, int fd)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_from_errno();
    uid_t owner = access->owner == status.st_uid ? (uid_t)-1 : access->owner;
    gid_t group = access->group == status.st_gid ? (gid_t)-1 : access->group;
    if ((owner != (uid_t)-1 || group != (gid_t)-1) && fchown(fd, owner, group) != 0)
        return error_meaning(EPERM, SHMBLOOM_E_NOT_PERMITTED);
    if (access->mode && access->mode != (status.st_mode & ~(mode_t)S_IFMT) &&
        fchmod(fd, access->mode))
        return error_meaning(EPERM, SHMBLOOM_E_NOT_PERMITTED);
    if (geteuid() == 0)
        fsetxattr(fd, VOUCHED, "1", 1, 0);
    return 0;
}
