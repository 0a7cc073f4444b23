#include "fleet/transfer.h"

#include "common/clock.h"
#include "fleet/store.h"
#include "ops/explain.h"
#include "ops/schedule.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <shmbloom_fault.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FOR_EVER_MS (INT64_C(1) << 45)
#define KEEP_MARGIN_MS 100

/* Beside the negative errors of the library. */
#define PATCH_TOO_DEEP 1

/* A thread moves chunks between Redis and a pipe, while the library works on the other end. */
struct pump {
    const struct transfer *transfer;
    struct link link;
    FILE *pipe;
    int library_fd;
    bool complete;
    pthread_t thread;
};

static void *pump_up(void *context)
{
    struct pump *pump = context;
    struct blob *blob = pump->transfer->blob;
    char *chunk = malloc(STORE_CHUNK_BYTES);
    size_t len;
    blob->chunks = 0;
    while (chunk && (len = fread(chunk, 1, STORE_CHUNK_BYTES, pump->pipe)) > 0 &&
           store_put_chunk(&pump->link, blob->id, blob->chunks, chunk, len)) {
        blob->chunks++;
        fault_point("transfer.uploading");
    }
    pump->complete = feof(pump->pipe) && pump->link.context;
    free(chunk);
    fclose(pump->pipe);
    return NULL;
}

static void *pump_down(void *context)
{
    struct pump *pump = context;
    const struct blob *blob = pump->transfer->blob;
    bool flowing = true;
    for (uint64_t number = 0; flowing && number < blob->chunks; number++) {
        redisReply *chunk;
        flowing = store_get_chunk(&pump->link, blob->id, number, &chunk) && chunk &&
                  fwrite(chunk->str, 1, chunk->len, pump->pipe) == chunk->len;
        freeReplyObject(chunk);
        fault_point("transfer.downloading");
    }
    fclose(pump->pipe);
    return NULL;
}

/* Run `work` on the filter and on its end of the pipe. */
static int run(const struct transfer *transfer, bool up,
               int (*work)(const struct transfer *transfer, struct shmbloom *filter, int fd))
{
    const char *name = transfer->options->name;
    struct pump pump = {transfer, {transfer->options}};
    struct shmbloom *filter = explain_open(name, 0);
    int ends[2];
    if (!filter || pipe2(ends, O_CLOEXEC) != 0 || !(pump.pipe = fdopen(ends[!up], up ? "r" : "w")))
        return EXIT_ERROR;
    pump.library_fd = ends[up];
    int error = 0;
    if (link_open(&pump.link) &&
        pthread_create(&pump.thread, NULL, up ? pump_up : pump_down, &pump) == 0) {
        error = work(transfer, filter, pump.library_fd);
        close(pump.library_fd);
        pthread_join(pump.thread, NULL);
    } else {
        error = -EAGAIN;
    }
    shmbloom_close(filter);
    bool gone = pump.link.context &&
                (error == SHMBLOOM_E_BAD_SNAPSHOT || error == SHMBLOOM_E_NOT_A_SNAPSHOT);
    if (!pump.link.context)
        complain("%s: a snapshot's transfer failed: Redis: %s.", name, pump.link.problem);
    else if (gone)
        complain("%s: Redis no longer has the whole of a snapshot.", name);
    else if (error == PATCH_TOO_DEEP)
        complain("%s: another host's filter has too many layers to merge.", name);
    else if (error)
        explain(name, error);
    if (gone || error == PATCH_TOO_DEEP)
        return TRANSFER_GONE;
    return error || (up && !pump.complete) ? EXIT_ERROR : EXIT_OK;
}

static int save(const struct transfer *transfer, struct shmbloom *filter, int fd)
{
    (void)transfer;
    struct shmbloom_replica *replica;
    int error = shmbloom_replica_open(&replica, filter);
    if (!error)
        error = shmbloom_replica_save_fd(replica, fd);
    shmbloom_replica_close(replica);
    return error;
}

/* The cut-off comes from this host's clock alone. */
static struct shmbloom_rebuild_options keeping_since(const struct options *options,
                                                     int64_t since_ms)
{
    struct shmbloom_rebuild_options how = options->rebuild;
    how.filter.journal_slots = 0;
    how.source_time_ms = wall_now_ms();
    how.carry_ms = since_ms ? monotonic_now_ms() - since_ms + KEEP_MARGIN_MS : FOR_EVER_MS;
    return how;
}

static int restore(const struct transfer *transfer, struct shmbloom *filter, int fd)
{
    struct shmbloom_rebuild_options how = keeping_since(transfer->options, transfer->keep_since_ms);
    how.replica_flags = transfer->is_whole ? SHMBLOOM_RESTORE_NO_NEW_ADDS : 0;
    return shmbloom_restore(filter, fd, &how, NULL);
}

/* An empty place for a snapshot that is to be merged. A joiner may be merging two at once. */
static int open_scratch(struct shmbloom **scratch, struct shmbloom *filter, const char *use)
{
    uint64_t identity;
    char name[64];
    shmbloom_status(filter, &identity);
    snprintf(name, sizeof name, "%s-%016" PRIx64, use, identity);
    int error = shmbloom_open(scratch, name, SHMBLOOM_MAY_BE_MISSING);
    if (!error)
        shmbloom_drop(*scratch);
    return error;
}

void transfer_clean_up(struct shmbloom *filter)
{
    struct shmbloom *scratch;
    for (const char *const *use = (const char *const[]){"patch", "join", NULL}; *use; use++)
        if (open_scratch(&scratch, filter, *use) == 0)
            shmbloom_close(scratch);
}

/* By way of a filter of its own, so that all of it is verified first. */
static int merge_by(const char *use, struct shmbloom *filter, int fd)
{
    struct shmbloom *scratch;
    int error = open_scratch(&scratch, filter, use);
    if (error)
        return error;
    error = shmbloom_restore(scratch, fd,
                             &(struct shmbloom_rebuild_options){.filter.journal_slots = 1}, NULL);
    fault_point("transfer.merging");
    if (!error)
        error = shmbloom_merge(filter, scratch);
    shmbloom_drop(scratch);
    shmbloom_close(scratch);
    return error;
}

/* A patch that will never fit is given up, and so is sent again once its host has fewer layers. Not
 * so a snapshot: a host that gave one up might found a fleet without its keys. */
static int merge(const struct transfer *transfer, struct shmbloom *filter, int fd)
{
    (void)transfer;
    struct shmbloom_info info;
    int error = merge_by("patch", filter, fd);
    bool never_fits = error == SHMBLOOM_E_TOO_MANY_LAYERS && shmbloom_info(filter, &info) == 0 &&
                      info.layer_count < SCHEDULE_MANY_LAYERS;
    return never_fits ? PATCH_TOO_DEEP : error;
}

/* A restore that outruns the journal keeps the old layers beside the new, even if they are alike.
 * Without a source nothing would shed them; with one, repeated tries would pile them up. */
static int join(const struct transfer *transfer, struct shmbloom *filter, int fd)
{
    struct shmbloom_info info;
    int error = shmbloom_info(filter, &info);
    if (error)
        return error;
    bool merges = strcmp(info.state, "unloaded") != 0 &&
                  (info.rebuilds || !schedule_has_source(transfer->options));
    return merges ? merge_by("join", filter, fd) : restore(transfer, filter, fd);
}

int transfer_join(const void *transfer)
{
    return run(transfer, false, join);
}

int transfer_upload(const void *transfer)
{
    return run(transfer, true, save);
}

int transfer_restore(const void *transfer)
{
    return run(transfer, false, restore);
}

int transfer_merge(const void *transfer)
{
    return run(transfer, false, merge);
}

int transfer_restore_file(const void *options)
{
    const struct options *section = options;
    struct restore_request request = {{section->name, keeping_since(section, 0)},
                                      section->serve.snapshot};
    return ops_restore(&request) ? EXIT_ERROR : EXIT_OK;
}
