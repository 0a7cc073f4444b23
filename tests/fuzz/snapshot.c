/* Restoring a forged snapshot, into a filter of any kind or into none. The input is a head, and the
 * target supplies the lines that it claims and, unless told not to, the right checksums. */
#include "snapshot/snapshot.h"
#include "filters.h"

#include <unistd.h>

#define MOST_LINES_BYTES (FILTERS_MOST_BYTES / 4)

enum flaw {
    FLAW_HEAD_CHECKSUM = 1,
    FLAW_LINE,
    FLAW_CUT_SHORT,
    FLAW_TRAILING_BYTE,
};

struct forgery {
    uint8_t model; /* there is no filter if this is none of them */
    uint8_t flaw;
    uint8_t line_byte;
    uint8_t offline;
    uint32_t place; /* of the flaw */
    struct snapshot_head head;
};

void target_make_seeds(void)
{
    for (uint8_t model = 0; model < FILTERS_MODEL_COUNT; model++) {
        struct forgery forgery = {.model = model, .line_byte = 0x11};
        struct shmbloom *filter = filters_make_model(model);
        int fd = fuzz_file("", 0);
        require(shmbloom_save_fd(filter, fd) == 0);
        require(pread(fd, &forgery.head, sizeof forgery.head, 0) == sizeof forgery.head);
        forgery.head.saved_ms = INT64_C(1) << 45; /* to come, so always taken for now */
        size_t size = offsetof(struct forgery, head.layers[forgery.head.layer_count]);
        fuzz_seed(&forgery, size);
        forgery.head.seed++;
        for (; forgery.head.layer_count < SHMBLOOM_MAX_LAYERS - 2; forgery.head.layer_count++)
            forgery.head.layers[forgery.head.layer_count] = forgery.head.layers[0];
        forgery.model = UINT8_MAX;
        fuzz_seed(&forgery, size);
        fuzz_seed(&forgery, sizeof forgery);
        close(fd);
        shmbloom_close(filter);
    }
}

static size_t claimed_bytes(const struct snapshot_head *head)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < head->layer_count && i < SHMBLOOM_MAX_LAYERS; i++)
        bytes += snapshot_lines_bytes(&head->layers[i].spec);
    return bytes <= MOST_LINES_BYTES ? bytes : 0;
}

static int forge(struct forgery *forgery)
{
    static uint8_t file[sizeof forgery->head + MOST_LINES_BYTES + 2 * sizeof(uint64_t)];
    uint8_t *lines = file + sizeof forgery->head;
    size_t bytes = claimed_bytes(&forgery->head);
    forgery->head.checksum =
        snapshot_head_checksum(&forgery->head) + (forgery->flaw == FLAW_HEAD_CHECKSUM);
    memcpy(file, &forgery->head, sizeof forgery->head);
    memset(lines, forgery->line_byte, bytes);
    uint64_t checksum = hash_long(lines, bytes, 0);
    memcpy(lines + bytes, &checksum, sizeof checksum);
    bytes += sizeof checksum;
    lines[forgery->place % bytes] ^= forgery->flaw == FLAW_LINE;
    bytes += sizeof forgery->head + (forgery->flaw == FLAW_TRAILING_BYTE);
    return fuzz_file(file, forgery->flaw == FLAW_CUT_SHORT ? forgery->place % bytes : bytes);
}

void target_run(const uint8_t *data, size_t size)
{
    struct forgery forgery;
    fuzz_take(&forgery, sizeof forgery, &data, &size);
    const char *path = filters_reset();
    bool exists = forgery.model < FILTERS_MODEL_COUNT;
    struct shmbloom *filter = exists ? filters_make_model(forgery.model) : filters_open(0);
    int status = shmbloom_status(filter, NULL);

    int fd = forge(&forgery);
    struct shmbloom_rebuild_options options = {.offline = forgery.offline};
    int error = shmbloom_restore(filter, fd, &options, NULL);
    close(fd);
    require(error || forgery.flaw < FLAW_HEAD_CHECKSUM || forgery.flaw > FLAW_TRAILING_BYTE);
    /* The model's adds are within the carry, so they outlast a restore as well as a refusal. */
    for (int64_t key = 0; exists && key < 10; key++)
        require(shmbloom_check_int(filter, -key) != SHMBLOOM_ABSENT);
    if (error) {
        require(shmbloom_refresh(filter) == status && (access(path, F_OK) == 0) == exists);
    } else {
        require(shmbloom_refresh(filter) == (exists ? status : 0));
        filters_exercise(filter);
    }
    shmbloom_close(filter);
}
