#include "create.h"

#include "access.h"
#include "drop.h"
#include "layer.h"
#include "plan.h"
#include "random.h"
#include "sizing.h"
#include "space.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define DEFAULT_MODE 0600

static struct layer_spec first_layer(const struct shmbloom_options *options, bool loaded)
{
    double rate = plan_rate_or(options, SHMBLOOM_DEFAULT_ERROR_RATE);
    return loaded ? sizing_layer(options->capacity, rate) : plan_starter_layer(rate);
}

uint64_t create_bytes(const struct shmbloom_options *options, bool loaded)
{
    struct layer_spec spec = first_layer(options, loaded);
    return plan_segment_bytes(sizing_journal_slots(options->journal_slots, options->capacity),
                              &spec);
}

static int choose_settings(struct settings *settings, const struct shmbloom_options *options)
{
    *settings = (struct settings){
        .flags = options->fold_case ? SETTINGS_FOLD_CASE : 0,
        .seed = options->seed,
        .journal_slots = sizing_journal_slots(options->journal_slots, options->capacity),
    };
    int error = random_nonzero(&settings->identity);
    if (!error && !options->has_seed)
        error = random_nonzero(&settings->seed);
    segment_seal(settings);
    return error;
}

static int write_header(int fd, const struct settings *settings, struct state *state)
{
    struct header *header = space_map(fd, 0, HEADER_BYTES, true);
    if (!header)
        return -ENOMEM;
    header->settings = *settings;
    state_publish(header, state);
    munmap(header, HEADER_BYTES);
    return 0;
}

static int build(int fd, const struct shmbloom_options *options, bool loaded)
{
    struct settings settings;
    struct layer layer;
    int error = choose_settings(&settings, options);
    if (!error)
        error = space_allocate(fd, 0, HEADER_BYTES, SPACE_SPARE_BYTES);
    if (!error)
        error = space_allocate(fd, JOURNAL_OFFSET, format_journal_bytes(settings.journal_slots),
                               SPACE_SPARE_BYTES);
    if (!error)
        error = layer_create(&layer, fd, first_layer(options, loaded), SPACE_SPARE_BYTES);
    if (error)
        return error;
    struct state state = {
        .flags = loaded ? STATE_LOADED : 0,
        .error_rate = plan_rate_or(options, SHMBLOOM_DEFAULT_ERROR_RATE),
        .layer_count = 1,
        .layers = {layer.spec},
    };
    layer_unmap(&layer);
    return write_header(fd, &settings, &state);
}

int create_segment(const struct path *path, const struct shmbloom_options *options, bool loaded)
{
    struct access access;
    int error = access_resolve(&access, options);
    if (!error)
        error = drop_vacate(path);
    if (error)
        return error;
    if (!access.mode)
        access.mode = DEFAULT_MODE;

    int fd = open(FILE_DIRECTORY, O_TMPFILE | O_RDWR | O_CLOEXEC, DEFAULT_MODE);
    if (fd < 0)
        return -errno;
    error = access_apply(&access, fd);
    if (!error)
        error = build(fd, options, loaded);
    if (error) {
        close(fd);
        return error;
    }
    fault_point("create.built");
    return file_link(fd, path);
}

int shmbloom_create(const char *name, const struct shmbloom_options *options)
{
    struct path path;
    if (file_path(&path, name) != 0 || !options || options->capacity == 0 ||
        plan_validate(options) != 0)
        return -EINVAL;
    if (!sizing_is_attainable(options->capacity,
                              plan_rate_or(options, SHMBLOOM_DEFAULT_ERROR_RATE)))
        return -EDOM;
    return create_segment(&path, options, true);
}
