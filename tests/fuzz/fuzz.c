/* libFuzzer's entry points. With $FUZZ_SEEDS, a target only writes its seeds into that folder. */
#include "fuzz.h"

#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static FILE *real_stderr;
static char *messages;
static size_t messages_len;

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    if (!getenv("FUZZ_SEEDS"))
        return 0;
    target_make_seeds();
    exit(EXIT_SUCCESS);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    target_run(data, size);
    return 0;
}

void fuzz_seed(const void *data, size_t size)
{
    static unsigned count;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/seed-%u", getenv("FUZZ_SEEDS"), count++);
    FILE *file = fopen(path, "we");
    require(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

void fuzz_fail(const char *condition, const char *file, int line)
{
    dprintf(STDERR_FILENO, "%s:%d: failed: %s\n", file, line, condition);
    abort();
}

void fuzz_take(void *to, size_t bytes, const uint8_t **data, size_t *size)
{
    size_t taken = bytes < *size ? bytes : *size;
    memset(to, 0, bytes);
    memcpy(to, *data, taken);
    *data += taken;
    *size -= taken;
}

int fuzz_file(const void *data, size_t size)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    require(fd >= 0 && pwrite(fd, data, size, 0) == (ssize_t)size);
    return fd;
}

void fuzz_require_plain(const char *text, size_t len)
{
    for (const uint8_t *at = (const uint8_t *)text, *end = at + len; at < end; at++) {
        require((*at >= ' ' && *at != 0x7f) || *at == '\n');
        require(*at != 0xc2 || (at + 1 < end && at[1] >= 0xa0)); /* U+0080 to U+009F */
    }
}

void fuzz_begin_messages(void)
{
    real_stderr = stderr;
    stderr = open_memstream(&messages, &messages_len);
    require(stderr);
}

void fuzz_end_messages(bool accepted)
{
    fclose(stderr);
    stderr = real_stderr;
    require(accepted || messages_len > 0);
    fuzz_require_plain(messages, messages_len);
    free(messages);
}
