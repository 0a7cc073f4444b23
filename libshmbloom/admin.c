#include "admin.h"

#include "process.h"
#include "space.h"

#include <errno.h>

bool admin_holds_lock(const struct admin *admin)
{
    return admin->generation == process_generation() &&
           atomic_load(&admin->segment->header->lock_turn) == admin->turn;
}

void admin_sweep(const struct admin *admin)
{
    int fd = admin->segment->file->fd;
    struct stat status;
    if (!admin_holds_lock(admin) || fstat(fd, &status) != 0)
        return;
    uint64_t end = round_up((uint64_t)status.st_size, SPACE_HUGE_PAGE_BYTES);
    if (admin->state.flags & STATE_DROPPED) {
        /* Idle workers keep the file open, and should not keep its memory. */
        if (status.st_nlink == 0)
            space_punch(fd, JOURNAL_OFFSET, end);
        return;
    }
    for (uint32_t i = 0; i < admin->state.layer_count; i++) {
        const struct layer_spec *spec = &admin->state.layers[i];
        space_punch(fd, spec->offset + space_needed(format_layer_bytes(spec)), end);
        end = spec->offset;
    }
    space_punch(fd, format_layers_offset(&admin->segment->settings), end);
}

int admin_lock(struct admin *admin, struct segment *segment)
{
    int error = file_try_lock(segment->file);
    if (error)
        return error;
    uint64_t word;
    error = segment_is_current(segment) ? state_read(segment, &admin->state, &word) : -ENOENT;
    if (error) {
        file_unlock(segment->file);
        return error;
    }
    admin->segment = segment_retain(segment);
    admin->generation = process_generation();
    admin->turn = atomic_fetch_add(&segment->header->lock_turn, 1) + 1;
    admin_sweep(admin);
    return 0;
}

int admin_publish(struct admin *admin, const struct state *state)
{
    if (!admin_holds_lock(admin))
        return -ENOLCK;
    admin->state = *state;
    state_publish(admin->segment->header, &admin->state);
    return 0;
}

void admin_unlock(struct admin *admin)
{
    if (admin->generation == process_generation()) {
        admin_sweep(admin);
        file_unlock(admin->segment->file);
    }
    segment_release(admin->segment);
}
