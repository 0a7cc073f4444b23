#include "segment/admin.h"

#include "os/process.h"
#include "os/space.h"
#include "segment/layer.h"

#include <errno.h>

#define BRIEF_HOLDER_WAIT_MS 5000

bool admin_holds_lock(const struct admin *admin)
{
    return admin->generation == process_generation() && !admin->is_paused &&
           atomic_load(&admin->segment->header->lock_count) == admin->lock_count;
}

/* True if part of the range was pinned.
 * [pin] Pairs with try_pin(), which checks the word after it has pinned. */
static bool punch_unpinned(const struct file *file, uint64_t from, uint64_t to)
{
    bool met_a_pin = false;
    while (from < to) {
        uint64_t pin_from = to;
        uint64_t pin_to = to;
        for (uint64_t start = from, end = to; start < end && file_find_pin(file, &start, &end);
             end = pin_from, start = from) {
            pin_from = start;
            pin_to = end;
            met_a_pin = true;
        }
        space_punch(file->fd, from, pin_from);
        from = space_needed(pin_to);
    }
    return met_a_pin;
}

/* Punch from the end of a range that is in use up to `*end`, and move that down to its start. */
static bool punch_after(const struct file *file, uint64_t offset, uint64_t bytes, uint64_t *end)
{
    bool met_a_pin = punch_unpinned(file, offset + space_needed(bytes), *end);
    *end = offset;
    return met_a_pin;
}

/* Idle workers keep the file open, and should not keep its memory. */
void admin_punch_if_unlinked(const struct file *file)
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
        admin_punch_if_unlinked(file);
        return;
    }
    uint64_t end = round_up((uint64_t)status.st_size, SPACE_HUGE_PAGE_BYTES);
    const struct state *state = &admin->state;
    bool met_a_pin = format_has_spare(state) &&
                     punch_after(file, state->spare.offset, layer_bytes(&state->spare), &end);
    for (const struct layer_spec *spec = state->layers; spec < state->layers + state->layer_count;
         spec++)
        met_a_pin |= punch_after(file, spec->offset, layer_bytes(spec), &end);
    if (format_table_bytes(state))
        met_a_pin |= punch_after(file, format_table_offset(state), format_table_bytes(state), &end);
    met_a_pin |= punch_unpinned(file, format_layers_offset(&admin->segment->settings), end);
    atomic_store(&admin->segment->header->needs_sweep, met_a_pin);
}

bool admin_sweep_is_due(const struct segment *segment)
{
    uint64_t from = JOURNAL_OFFSET;
    uint64_t to = INT64_MAX;
    return atomic_load(&segment->header->needs_sweep) && !file_find_pin(segment->file, &from, &to);
}

static int take_admin_lock(struct admin *admin)
{
    struct segment *segment = admin->segment;
    int error = file_try_lock(segment->file, LOCK_ADMIN);
    for (int waited_ms = 0; error == -EBUSY && admin->is_long && waited_ms < BRIEF_HOLDER_WAIT_MS;
         waited_ms++) {
        fault_point("admin.waiting");
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        error = file_try_lock(segment->file, LOCK_ADMIN);
    }
    if (error)
        return error;
    uint64_t word;
    struct state state;
    error = segment_verify(segment);
    if (!error)
        error = state_read(segment, &state, &word);
    if (error) {
        file_unlock(segment->file, LOCK_ADMIN);
        return error;
    }
    admin->state = state;
    admin->is_paused = false;
    admin->lock_count = atomic_fetch_add(&segment->header->lock_count, 1) + 1;
    admin_sweep(admin);
    return 0;
}

int admin_lock(struct admin *admin, struct segment *segment, enum lock lock)
{
    *admin = (struct admin){
        .segment = segment, .generation = process_generation(), .is_long = lock == LOCK_REBUILD};
    int error = admin->is_long ? file_try_lock(segment->file, LOCK_REBUILD) : 0;
    if (!error && (error = take_admin_lock(admin)) && admin->is_long)
        file_unlock(segment->file, LOCK_REBUILD);
    admin->segment = error ? NULL : segment_retain(segment);
    return error;
}

void admin_pause(struct admin *admin)
{
    if (admin->is_paused || admin->generation != process_generation())
        return;
    admin_sweep(admin);
    admin->is_paused = true;
    file_unlock(admin->segment->file, LOCK_ADMIN);
}

int admin_resume(struct admin *admin)
{
    if (admin->generation != process_generation())
        return SHMBLOOM_E_LOCK_LOST;
    if (!admin->is_paused)
        return 0;
    uint64_t rebuilds = admin->state.rebuilds;
    int error = file_renew_lock(admin->segment->file, LOCK_REBUILD);
    if (error)
        return error == -EBUSY ? SHMBLOOM_E_LOCK_LOST : error;
    error = take_admin_lock(admin);
    return !error && admin->state.rebuilds != rebuilds ? SHMBLOOM_E_LOCK_LOST : error;
}

int admin_settle(struct admin *admin)
{
    while (format_has_spare(&admin->state)) {
        struct state state;
        struct layer spare;
        uint64_t word;
        int error = admin_holds_lock(admin) ? state_read(admin->segment, &state, &word)
                                            : SHMBLOOM_E_LOCK_LOST;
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
        return SHMBLOOM_E_LOCK_LOST;
    admin->state = *state;
    state_publish(admin->segment->header, &admin->state);
    return 0;
}

void admin_unlock(struct admin *admin)
{
    admin_pause(admin);
    if (admin->is_long && admin->generation == process_generation())
        file_unlock(admin->segment->file, LOCK_REBUILD);
    segment_release(admin->segment);
}

void admin_try_sweep(struct segment *segment)
{
    struct admin admin;
    uint64_t word;
    if (admin_lock(&admin, segment, LOCK_ADMIN) == 0)
        admin_unlock(&admin);
    else if (state_read(segment, &admin.state, &word) == 0 && (admin.state.flags & STATE_DROPPED))
        admin_punch_if_unlinked(segment->file);
}
