/* A collation with a little of everything that real ones have. */
#include "support.h"

#include <shmbloom_collation.h>
#include <sys/mman.h>

static int weigh(void *context, uint32_t code_point, uint32_t weights[SHMBLOOM_MAX_WEIGHTS])
{
    (void)context;
    weights[0] = weights[1] = code_point;
    if (code_point >= 'A' && code_point <= 'Z')
        weights[0] += 'a' - 'A';
    if (code_point == 0xa0) /* the no-break space */
        weights[0] = ' ';
    if (code_point == 0xdf) { /* sharp s */
        weights[0] = weights[1] = 's';
        return 2;
    }
    if (code_point == 1 || (code_point >= 0x300 && code_point < 0x370)) /* accents */
        return 0;
    if (code_point >= 0xd800 && code_point < 0xe000)
        return -1;
    if (code_point >= 0x4e00 && code_point < 0xa000) { /* Chinese */
        weights[0] = 0xfb40;
        return 2;
    }
    if (code_point >= 0x1f000) /* all emoji are equal */
        weights[0] = 0xfffd;
    return 1;
}

const char *collation_file(bool pads)
{
    static char paths[2][32];
    if (!*paths[pads]) {
        int fd = memfd_create("collation", 0);
        require(shmbloom_collation_save_fd(&(struct shmbloom_collation){"small_ci", pads, weigh},
                                           fd) == 0);
        snprintf(paths[pads], sizeof paths[pads], "/proc/self/fd/%d", fd);
    }
    return paths[pads];
}
