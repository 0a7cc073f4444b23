#include "admin.h"

#include "layer.h"
#include "process.h"
#include "space.h"

#include <errno.h>

#define BRIEF_HOLDER_WAIT_MS 5000

bool admin_holds_lock(const struct admin *admin)
{
    return admin->generation == process_generation() &&
           atomic_load(&admin->segment->header->lock_turn) == admin->turn;
}

/* [pin] Pairs with try_pin(), which checks the word after it has pinned. */
static void punch_unpinned(const struct file *file, uint64_t from, uint64_t to)
{
    while (from < to) {
        uint64_t pin_from = to;
        uint64_t pin_to = to;
        for (uint64_t start = from, end = to; start < end && file_find_pin(file, &start, &end);
             end = pin_from, start = from) {
            pin_from = start;
            pin_to = end;
        }
        space_punch(file->fd, from, pin_from);
        from = space_needed(pin_to);
    }
}

static uint64_t punch_after(const struct file *file, const struct layer_spec *spec, uint64_t end)
{
    punch_unpinned(file, spec->offset + space_needed(format_layer_bytes(spec)), end);
    return spec->offset;
}

/* Idle workers keep the file open, and should not keep its memory. */
static void punch_if_unlinked(const struct file *file)
{
    struct stat status;
    if (fstat(file->fd, &status) == 0 && status.st_nlink == 0)
        punch_unpinned(file, JOURNAL_OFFSET,
                       round_up((uint64_t)status.st_size, SPACE_HUGE_PAGE_BYTES));
}

void admin_sweep(const struct admin *admin)
{
    const struct file *file = admin->segment->file;
    struct stat status;
    if (!admin_holds_lock(admin) || fstat(file->fd, &status) != 0)
        return;
    if (admin->state.flags & STATE_DROPPED) {
        punch_if_unlinked(file);
        return;
    }
    uint64_t end = round_up((uint64_t)status.st_size, SPACE_HUGE_PAGE_BYTES);
    if (format_has_spare(&admin->state))
        end = punch_after(file, &admin->state.spare, end);
    for (uint32_t i = 0; i < admin->state.layer_count; i++)
        end = punch_after(file, &admin->state.layers[i], end);
    punch_unpinned(file, format_layers_offset(&admin->segment->settings), end);
}

static int take_lock(struct file *file, enum lock_kind kind)
{
    int error = file_try_lock(file, kind);
    for (int waited_ms = 0; error == -EBUSY && kind == LOCK_LONG &&
                            waited_ms < BRIEF_HOLDER_WAIT_MS && !file_has_long_lock(file);
         waited_ms++) {
        fault_point("admin.waiting");
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        error = file_try_lock(file, kind);
    }
    return error;
}

int admin_lock(struct admin *admin, struct segment *segment, enum lock_kind kind)
{
    int error = take_lock(segment->file, kind);
    if (error)
        return error;
    uint64_t word;
    error = segment_verify(segment);
    if (!error)
        error = state_read(segment, &admin->state, &word);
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

int admin_settle(struct admin *admin)
{
    while (format_has_spare(&admin->state)) {
        struct state state;
        struct layer spare;
        uint64_t word;
        int error = admin_holds_lock(admin) ? state_read(admin->segment, &state, &word) : -ENOLCK;
        if (error)
            return error;
        admin->state = state;
        if (!format_has_spare(&state))
            break;
        error = layer_map(&spare, admin->segment->file->fd, &state.spare, true);
        if (error)
            return error;
        state_open_spare(admin->segment->header, word, spare.head);
        layer_unmap(&spare);
    }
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

void admin_try_sweep(struct segment *segment)
{
    struct admin admin;
    uint64_t word;
    if (admin_lock(&admin, segment, LOCK_BRIEF) == 0)
        admin_unlock(&admin);
    else if (state_read(segment, &admin.state, &word) == 0 && (admin.state.flags & STATE_DROPPED))
        punch_if_unlinked(segment->file);
}
