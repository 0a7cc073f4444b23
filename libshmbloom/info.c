/* Describing a filter. Layers are read with pread(), which faults no punched page back in. */
#include "view.h"

#include <errno.h>

/* Keys fall evenly, so the first lines of a part are a fair sample of it. */
#define SAMPLE_LINES 32768
#define LINES_PER_READ 256

struct sample {
    double set_bits;
    double passing; /* the sum over lines of the chance that a stranger passes */
};

static double word_pass_chance(uint64_t word)
{
    return __builtin_popcount((uint32_t)word) * __builtin_popcount((uint32_t)(word >> 32)) / 1024.0;
}

static void sample_line(struct sample *sample, const uint64_t words[LINE_WORDS])
{
    double chance = 1;
    for (unsigned pair = 0; pair < LINE_WORDS / 2; pair++) {
        uint64_t one = words[pair];
        uint64_t other = words[pair + LINE_WORDS / 2];
        chance *= (word_pass_chance(one) + word_pass_chance(other)) / 2;
        sample->set_bits += __builtin_popcountll(one) + __builtin_popcountll(other);
    }
    sample->passing += chance;
}

static int sample_part(struct sample *sample, int fd, uint64_t offset, uint64_t lines)
{
    uint64_t words[LINES_PER_READ][LINE_WORDS];
    for (uint64_t done = 0; done < lines; done += LINES_PER_READ) {
        size_t step = lines - done < LINES_PER_READ ? lines - done : LINES_PER_READ;
        int error = file_read(fd, words, step * LINE_BYTES, offset + done * LINE_BYTES);
        if (error)
            return error;
        for (size_t i = 0; i < step; i++)
            sample_line(sample, words[i]);
    }
    return 0;
}

static int describe_layer(struct shmbloom_layer_info *info, int fd, const struct layer_spec *spec)
{
    struct layer_head head;
    int error = file_read(fd, &head, sizeof head, spec->offset);
    if (error)
        return error;
    *info = (struct shmbloom_layer_info){
        .capacity = spec->capacity,
        .bytes = format_layer_bytes(spec),
        .idle_ms = clock_age_ms(head.touched_ms),
        .estimated_error_rate = 1,
        .lines_per_key = (uint32_t)spec->lines_per_key,
    };
    for (unsigned stripe = 0; stripe < COUNT_STRIPES; stripe++)
        info->count += head.counts[stripe].keys;

    uint64_t lines = spec->part_lines < SAMPLE_LINES ? spec->part_lines : SAMPLE_LINES;
    for (uint64_t part = 0; !error && part < spec->lines_per_key; part++) {
        struct sample sample = {0};
        error = sample_part(
            &sample, fd, spec->offset + sizeof head + part * spec->part_lines * LINE_BYTES, lines);
        info->estimated_error_rate *= sample.passing / (double)lines;
        info->fill += sample.set_bits / (double)(spec->lines_per_key * lines * LINE_BYTES * 8);
    }
    return error;
}

static int describe_layers(struct shmbloom_info *info, int fd, const struct state *state)
{
    for (uint32_t i = 0; i < state->layer_count; i++) {
        struct shmbloom_layer_info *layer = &info->layers[i];
        int error = describe_layer(layer, fd, &state->layers[i]);
        if (error)
            return error;
        layer->kept = i > 0;
        info->filter_bytes += layer->bytes;
        info->estimated_error_rate +=
            (1 - info->estimated_error_rate) * layer->estimated_error_rate;
    }
    info->layer_count = state->layer_count;
    info->capacity = info->layers[0].capacity;
    info->count = info->layers[0].count;
    /* Both, since a source's duplicates raise the count and chance raises the estimate. */
    info->over_capacity =
        info->count > info->capacity && info->layers[0].estimated_error_rate > state->error_rate;
    return 0;
}

static const char *state_name(const struct state *state, uint64_t word)
{
    if (word & WORD_DISABLED)
        return "disabled";
    return state->flags & STATE_LOADED ? "ready" : "unloaded";
}

static int describe(struct shmbloom_info *info, const struct segment *segment, uint64_t *word)
{
    struct state state;
    struct stat status;
    int error = state_read(segment, &state, word);
    if (error)
        return error;
    if ((state.flags & STATE_DROPPED) || file_stat(segment->file, &status) != 0)
        return -ENOENT;
    int64_t floor_ms = atomic_load(&segment->header->journal_floor_ms);
    *info = (struct shmbloom_info){
        .kind = "plain",
        .state = state_name(&state, *word),
        .epoch = state.epoch,
        .error_rate = state.error_rate,
        .fold_case = segment->hasher.fold_case,
        .rebuilding = file_is_locked(segment->file),
        .segment_bytes = (uint64_t)status.st_blocks * 512,
        .journal_slots = segment->settings.journal_slots,
        .journal_reach_ms = floor_ms > 0 ? (int64_t)clock_age_ms(floor_ms) : -1,
        .owner = status.st_uid,
        .group = status.st_gid,
        .mode = status.st_mode & ALLPERMS,
        .rebuilds = state.rebuilds,
        .last_rebuild.age_ms = state.rebuilds ? clock_age_ms(state.last.finished_ms) : 0,
        .last_rebuild.took_ms = state.last.took_ms,
        .last_rebuild.keys = state.last.keys,
        .last_rebuild.carried_adds = state.last.carried_adds,
    };
    return describe_layers(info, segment->file->fd, &state);
}

int shmbloom_info(struct shmbloom *filter, struct shmbloom_info *info)
{
    struct segment *segment;
    int error = view_take_segment(filter, &segment);
    if (error)
        return error;
    uint64_t word;
    do
        error = describe(info, segment, &word);
    while (!state_is_unchanged(&segment->header->state_word, word));
    segment_release(segment);
    return error;
}
