#include "input/libarchive.h"

#include "common/message.h"

#include <dlfcn.h>

_Static_assert(ARCHIVE_VERSION_NUMBER / 1000000 == 3, "libarchive.so.13 is version 3");

struct libarchive libarchive;

bool libarchive_load(void)
{
    void *library = dlopen("libarchive.so.13", RTLD_LAZY);
    bool found = library;
#define FIND(name) found = found && (libarchive.name = dlsym(library, "archive_" #name));
    LIBARCHIVE_CALLS(FIND)
    return found || complain("cannot read compressed input: %s.\n"
                             "Install libarchive, or give the input unpacked.",
                             dlerror());
}
