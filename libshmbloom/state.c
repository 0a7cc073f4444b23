#include "state.h"

#include <errno.h>
#include <string.h>

union state_words {
    struct state state;
    uint64_t words[STATE_WORDS];
};

static uint64_t checksum_of(const struct state *state)
{
    return hash_long(state, offsetof(struct state, checksum), 0);
}

static bool fits_within(const struct layer_spec *spec, uint64_t from, uint64_t to)
{
    return spec->lines_per_key >= 1 && spec->lines_per_key <= MAX_LINES_PER_KEY &&
           spec->capacity >= 1 && spec->capacity <= SHMBLOOM_MAX_CAPACITY && spec->salt != 0 &&
           spec->offset % PART_ALIGN_BYTES == 0 && spec->offset >= from && spec->offset < to &&
           spec->part_lines >= 1 && spec->part_lines <= to / LINE_BYTES / spec->lines_per_key &&
           format_layer_bytes(spec) <= to - spec->offset;
}

/* Layers lie in the file newest last, without overlap, and no one has cut or punched them. */
static int validate_layers(const struct segment *segment, const struct state *state)
{
    int fd = segment->file->fd;
    struct stat status;
    if (fstat(fd, &status) != 0)
        return -errno;
    uint64_t end = (uint64_t)status.st_size;
    uint64_t bytes = HEADER_BYTES + format_journal_bytes(segment->settings.journal_slots);
    for (uint32_t i = 0; i < state->layer_count; i++) {
        const struct layer_spec *spec = &state->layers[i];
        uint64_t salt;
        if (!fits_within(spec, format_layers_offset(&segment->settings), end) ||
            file_read(fd, &salt, sizeof salt, spec->offset) != 0 || salt != spec->salt)
            return -EUCLEAN;
        end = spec->offset;
        bytes += format_layer_bytes(spec);
    }
    return (uint64_t)status.st_blocks * 512 < bytes ? -EUCLEAN : 0;
}

static int validate(const struct segment *segment, const struct state *state, uint64_t word)
{
    if (state->checksum != checksum_of(state) || state->epoch != word / WORD_EPOCH_STEP)
        return -EUCLEAN;
    if (state->flags & ~(uint32_t)STATE_KNOWN_FLAGS)
        return -EPROTONOSUPPORT;
    if (state->layer_count < 1 || state->layer_count > SHMBLOOM_MAX_LAYERS ||
        !(state->error_rate >= SHMBLOOM_MIN_ERROR_RATE &&
          state->error_rate <= SHMBLOOM_MAX_ERROR_RATE))
        return -EUCLEAN;
    return state->flags & STATE_DROPPED ? 0 : validate_layers(segment, state);
}

int state_read(const struct segment *segment, struct state *state, uint64_t *word)
{
    struct header *header = segment->header;
    int error;
    do {
        *word = atomic_load(&header->state_word);
        fault_point("state.word_loaded");
        const _Atomic uint64_t *slot = header->slots[*word / WORD_EPOCH_STEP % 2];
        union state_words copy;
        for (size_t i = 0; i < STATE_WORDS; i++)
            copy.words[i] = atomic_load_explicit(&slot[i], memory_order_relaxed);
        *state = copy.state;
        error = validate(segment, state, *word);
    } while (!state_is_unchanged(&header->state_word, *word));
    return error;
}

void state_publish(struct header *header, struct state *state)
{
    state->epoch = atomic_load(&header->state_word) / WORD_EPOCH_STEP + 1;
    memset(&state->layers[state->layer_count], 0,
           (SHMBLOOM_MAX_LAYERS - state->layer_count) * sizeof state->layers[0]);
    state->checksum = checksum_of(state);

    /* [revalidate] Pairs with state_is_unchanged(): a reader that copies any of these words also
     * sees that the word has left the slot's previous state. */
    atomic_thread_fence(memory_order_release);
    union state_words copy = {.state = *state};
    _Atomic uint64_t *slot = header->slots[state->epoch % 2];
    for (size_t i = 0; i < STATE_WORDS; i++)
        atomic_store_explicit(&slot[i], copy.words[i], memory_order_relaxed);
    fault_point("state.slot_written");
    atomic_fetch_add(&header->state_word, WORD_EPOCH_STEP);
}
