#include "replica/revive.h"

#include "os/error.h"
#include "os/random.h"
#include "os/space.h"
#include "rebuild/create.h"
#include "segment/state.h"

#include <errno.h>
#include <unistd.h>

/* A rebuild that had the admin lock at the deletion may publish twice more. */
#define MOST_TRIES 4

struct copying {
    int from;
    int to;
    bool moves; /* there is no room for both, so each piece is freed once it is copied */
};

static int copy_range(struct copying copying, uint64_t offset, uint64_t bytes)
{
    return space_copy(copying.from, offset, copying.to, offset, bytes,
                      copying.moves && offset >= JOURNAL_OFFSET);
}

/* A slot that is copied amiss only counts as lost. */
static int copy_archive(struct copying copying, const struct journal *journal)
{
    uint64_t first = atomic_load(&journal->header->archive.start) % ARCHIVE_SLOTS;
    uint64_t end = first + archive_slots(journal);
    uint64_t wrapped = end > ARCHIVE_SLOTS ? end - ARCHIVE_SLOTS : 0;
    uint64_t from = format_journal_bytes(first) / PART_ALIGN_BYTES * PART_ALIGN_BYTES;
    if (end == first)
        return 0;
    int error = copy_range(copying, journal->archive_offset, format_journal_bytes(wrapped));
    return error ? error
                 : copy_range(copying, journal->archive_offset + from,
                              format_journal_bytes(end - wrapped) - from);
}

/* The header goes last, so that its floors cover whatever left the journal during the copy. */
static int copy_segment(struct copying copying, const struct segment *segment,
                        const struct state *state)
{
    int error = format_has_spare(state)
                    ? copy_range(copying, state->spare.offset, layer_bytes(&state->spare))
                    : 0;
    for (uint32_t i = 0; !error && i < state->layer_count; i++)
        error = copy_range(copying, state->layers[i].offset, layer_bytes(&state->layers[i]));
    if (!error)
        error = copy_range(copying, format_table_offset(state), format_table_bytes(state));
    if (!error)
        error = copy_range(copying, JOURNAL_OFFSET,
                           format_journal_bytes(segment->settings.journal_slots));
    if (!error)
        error = copy_archive(copying, &segment->journal);
    if (!error)
        error = copy_range(copying, 0, HEADER_BYTES);
    struct settings settings = segment->settings;
    if (!error)
        error = random_nonzero(&settings.identity);
    segment_seal(&settings);
    return error ? error : file_write(copying.to, &settings, sizeof settings, 0);
}

static int try_revive(const struct segment *segment)
{
    struct state state;
    struct stat status;
    struct stat named;
    uint64_t word;
    int error = state_read(segment, &state, &word);
    if (error || (state.flags & STATE_DROPPED))
        return error ? error : -ENOENT;
    if (fstat(segment->file->fd, &status) != 0)
        return error_from_errno();
    if (lstat(segment->file->path.text, &named) == 0)
        return -EEXIST;
    struct copying copying = {
        .from = segment->file->fd,
        .to = create_unnamed(&(struct access){status.st_uid, status.st_gid, status.st_mode & 0666}),
        .moves = space_measure(segment->file->fd).free_bytes <
                 (uint64_t)status.st_blocks * 512 + SPACE_RESERVE_BYTES,
    };
    if (copying.to < 0)
        return copying.to;
    error = copy_segment(copying, segment, &state);
    fault_point("revive.copied");
    if (!error && !state_is_unchanged(&segment->header->state_word, word))
        error = -EAGAIN;
    if (!error)
        return file_link(copying.to, &segment->file->path);
    close(copying.to);
    return error;
}

int revive(const struct segment *segment)
{
    int error = -EAGAIN;
    atomic_fetch_add(&segment->header->state_word, WORD_NUDGE);
    fault_point("revive.nudged");
    for (int try = 0; error == -EAGAIN && try < MOST_TRIES; try++)
        error = try_revive(segment);
    return error == -EAGAIN ? -EBUSY : error;
}
