/* A restore: a rebuild whose draft is read from a snapshot, and verified before it is swapped in.
 */
#include "rebuild.h"
#include "recipe.h"
#include "snapshot.h"
#include "space.h"
#include "window.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* A fresh layer over restored ones starts with this share of their capacity, if it can grow. */
#define FRESH_LAYER_DIVISOR 8

struct input {
    XXH3_state_t checksum;
    int fd;
    const volatile sig_atomic_t *cancel;
};

/* Returns the bytes read, which are fewer only at the end, or a negative errno. */
static ssize_t read_up_to(const struct input *input, void *to, size_t bytes)
{
    size_t done = 0;
    while (done < bytes) {
        if (input->cancel && *input->cancel)
            return -ECANCELED;
        ssize_t got = read(input->fd, (char *)to + done, bytes - done);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return -errno;
        done += got > 0 ? (size_t)got : 0;
    }
    return (ssize_t)done;
}

static struct recipe recipe_of(const struct snapshot_head *head)
{
    return (struct recipe){
        .settings = {.flags = head->settings_flags,
                     .seed = head->seed,
                     .journal_slots = head->journal_slots,
                     .window_ms = head->window_ms,
                     .slices = head->slices},
        .state = {.flags = head->state_flags,
                  .error_rate = head->error_rate,
                  .capacity = head->capacity,
                  .max_bytes = head->max_bytes},
    };
}

static bool is_age(int64_t ms)
{
    return ms >= 0 && ms < INT64_MAX / 4;
}

static int validate(const struct snapshot_head *head)
{
    if (head->checksum != snapshot_head_checksum(head))
        return head->version > SNAPSHOT_VERSION ? -EPROTONOSUPPORT : -EBADMSG;
    if (head->version != SNAPSHOT_VERSION ||
        (head->settings_flags & ~(uint32_t)SETTINGS_KNOWN_FLAGS) ||
        (head->state_flags & ~(uint32_t)STATE_GROWS))
        return -EPROTONOSUPPORT;
    struct recipe recipe = recipe_of(head);
    struct shmbloom_options options = recipe_options(&recipe.settings, &recipe.state);
    bool valid = head->layer_count >= 1 && head->layer_count <= SHMBLOOM_MAX_LAYERS &&
                 head->saved_ms > 0 && head->capacity && head->error_rate > 0 &&
                 window_is_valid(&recipe.settings) && recipe_validate(&options) == 0;
    for (uint32_t i = 0; valid && i < head->layer_count; i++)
        valid = state_spec_is_valid(&head->layers[i].spec, &recipe.settings) &&
                is_age(head->layers[i].touched_age_ms) && is_age(head->layers[i].opened_age_ms);
    return valid ? 0 : -EBADMSG;
}

static int read_head(const struct input *input, struct snapshot_head *head)
{
    memset(head, 0, sizeof *head);
    ssize_t got = read_up_to(input, head, sizeof *head);
    if (got < 0)
        return (int)got;
    if (memcmp(head->magic, SNAPSHOT_MAGIC, sizeof head->magic) != 0)
        return -ENOEXEC;
    return validate(head);
}

static int read_layer(struct input *input, const struct layer *layer)
{
    uint64_t bytes = snapshot_lines_bytes(&layer->spec);
    char *lines = (char *)(layer->head + 1);
    for (uint64_t done = 0; done < bytes; done += SNAPSHOT_STEP_BYTES) {
        size_t step = bytes - done < SNAPSHOT_STEP_BYTES ? bytes - done : SNAPSHOT_STEP_BYTES;
        ssize_t got = read_up_to(input, lines + done, step);
        if (got != (ssize_t)step)
            return got < 0 ? (int)got : -EBADMSG;
        XXH3_64bits_update(&input->checksum, lines + done, step);
        fault_point("restore.reading");
    }
    return 0;
}

static int read_end(struct input *input)
{
    uint64_t end[2];
    ssize_t got = read_up_to(input, end, sizeof end);
    if (got < 0)
        return (int)got;
    return got == sizeof end[0] && end[0] == XXH3_64bits_digest(&input->checksum) ? 0 : -EBADMSG;
}

/* When the snapshot was saved, erring late: the caller may know better than another host's clock.
 */
static int64_t latest_saved_ms(const struct shmbloom_rebuild *rebuild,
                               const struct snapshot_head *head)
{
    int64_t saved_ms = clock_from_wall_ms(head->saved_ms);
    if (!head->window_ms && saved_ms < rebuild->source.time_ms)
        saved_ms = rebuild->source.time_ms;
    return saved_ms + CLOCK_LAG_MS;
}

static int read_layers(struct shmbloom_rebuild *rebuild, struct input *input,
                       const struct snapshot_head *head)
{
    struct draft *draft = &rebuild->draft;
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < head->layer_count; i++)
        bytes += space_needed(format_layer_bytes(&head->layers[i].spec));
    int error = rebuild_make_room(rebuild, bytes);
    int64_t saved_ms = latest_saved_ms(rebuild, head);
    XXH3_64bits_reset(&input->checksum);

    for (uint32_t i = 0; !error && i < head->layer_count; i++) {
        const struct snapshot_layer *saved = &head->layers[i];
        if ((error = draft_add_layer(draft, saved->spec)))
            break;
        struct layer_head *to = draft->layers[i].head;
        to->counts[0].keys = saved->keys;
        to->counts[0].repeats = saved->repeats;
        rebuild->report.keys +=
            saved->keys - (i && saved->repeats < saved->keys ? saved->repeats : 0);
        /* Layers keep their times, so downtime ages slices, and kept layers leave when they would
         * have. Only a slice may be older than the clock: no cut-off is, so the layer would go. */
        int64_t touched_ms = saved_ms - saved->touched_age_ms;
        to->touched_ms =
            head->window_ms || touched_ms > CLOCK_START_MS ? touched_ms : CLOCK_START_MS;
        to->opened_ms = saved_ms - saved->opened_age_ms;
        error = read_layer(input, &draft->layers[i]);
    }
    return error ? error : read_end(input);
}

/* The replay and later adds need a first layer with the segment's seed; and in a window, one whose
 * touched time they can raise without reviving old keys. */
static int add_fresh_layer(struct shmbloom_rebuild *rebuild)
{
    struct draft *draft = &rebuild->draft;
    const struct segment *segment = rebuild->admin.segment;
    const struct settings *settings = &segment->settings;
    struct layer_spec top = draft->layers[draft->layer_count - 1].spec;
    if (!settings->window_ms && top.seed == settings->seed)
        return 0;
    uint64_t recent =
        journal_replay(&segment->journal, rebuild->source.cutoff_ms, NULL, NULL).entries;
    uint64_t least =
        draft->next.capacity / (draft->next.flags & STATE_GROWS ? FRESH_LAYER_DIVISOR : 1);
    struct layer_spec spec =
        recipe_fresh_layer(settings, &draft->next, top.level, recent > least ? recent : least);
    if (spec.level >= SHMBLOOM_MAX_LAYERS)
        return -EMLINK;
    return draft_add_layer(draft, spec);
}

/* The kind and the size are the snapshot's; the seed and the journal only for a new filter. */
static struct shmbloom_rebuild_options options_for(const struct snapshot_head *head,
                                                   const struct shmbloom_rebuild_options *given,
                                                   bool exists)
{
    struct shmbloom_rebuild_options options = given ? *given : (struct shmbloom_rebuild_options){0};
    struct shmbloom_options asked = options.filter;
    struct recipe recipe = recipe_of(head);
    options.filter = recipe_options(&recipe.settings, &recipe.state);
    options.filter.owner = asked.owner;
    options.filter.group = asked.group;
    options.filter.mode = asked.mode;
    options.filter.fold_case |= asked.fold_case;
    if (asked.max_bytes)
        options.filter.max_bytes = asked.max_bytes;
    if (asked.journal_slots || exists)
        options.filter.journal_slots = asked.journal_slots;
    if (asked.has_seed || exists) {
        options.filter.has_seed = asked.has_seed;
        options.filter.seed = asked.seed;
    }
    if (!options.source_time_ms)
        options.source_time_ms = head->saved_ms;
    return options;
}

int shmbloom_restore(struct shmbloom *filter, int fd,
                     const struct shmbloom_rebuild_options *options,
                     struct shmbloom_rebuild_report *report)
{
    struct input input = {.fd = fd, .cancel = options ? options->cancel : NULL};
    struct snapshot_head head;
    struct shmbloom_rebuild *rebuild = NULL;
    int error = read_head(&input, &head);
    if (error)
        return rebuild_end(NULL, error, report);

    struct shmbloom_rebuild_options how =
        options_for(&head, options, shmbloom_refresh(filter) != -ENOENT);
    error = rebuild_start(&rebuild, filter, &how, true);
    if (!error && rebuild->admin.segment->settings.flags != head.settings_flags)
        error = -ENOTUNIQ;
    if (!error) {
        rebuild->report.snapshot_age_ms = clock_age_ms(clock_from_wall_ms(head.saved_ms));
        rebuild->draft.next.last.keys = head.source_keys;
        int64_t saved_ms = latest_saved_ms(rebuild, &head);
        if (head.identity != rebuild->admin.segment->settings.identity && !how.has_taken_its_adds)
            rebuild->floor_ms = saved_ms > CLOCK_START_MS ? saved_ms : CLOCK_START_MS;
        /* A window owes nothing to adds that have expired. */
        int64_t expired_ms = clock_now_ms() - head.window_ms - CLOCK_LAG_MS;
        if (head.window_ms && rebuild->source.cutoff_ms < expired_ms)
            rebuild->source.cutoff_ms = expired_ms;
        error = read_layers(rebuild, &input, &head);
    }
    if (!error)
        error = add_fresh_layer(rebuild);
    return rebuild_end(rebuild, error, report);
}
