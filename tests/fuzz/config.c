/* The configuration of `serve`. Reading it runs nothing and connects nowhere, and what it accepts
 * the library accepts too. */
#include "serve/config.h"
#include "fuzz.h"

#define FORBID(symbol)                                        \
    void forbid_##symbol(void) IN_PLACE_OF(symbol);           \
    void forbid_##symbol(void)                                \
    {                                                         \
        fuzz_fail("no call of " #symbol, __FILE__, __LINE__); \
    }

FORBID(child_start)
FORBID(redisConnectWithTimeout)
FORBID(redisConnectUnixWithTimeout)

static void require_sound(const struct section *section)
{
    const struct options *options = &section->options;
    struct shmbloom_options filter = options->rebuild.filter;
    struct shmbloom_plan plan;
    filter.capacity += !filter.capacity;
    require(shmbloom_name_is_valid(options->name) && shmbloom_plan(&filter, &plan) == 0);
    require(!options->serve.source == !options->input.command);
    require((options->input.command || options->input.path) ==
            (options->serve.rebuild_every_ms > 0));
    require(options->serve.save_every_ms > 0);
    require(!options->fleet.redis ||
            (options->fleet.deadline_ms >= 2000 && filter.kind != SHMBLOOM_COUNTING));
    for (const struct section *other = section->next; other; other = other->next)
        require(strcmp(other->name, section->name) != 0 && other->line > section->line);
}

static bool parse(const void *text, size_t size)
{
    FILE *file = fmemopen((void *)text, size, "r");
    require(file);
    fuzz_begin_messages();
    struct config config = config_parse(file, "fuzz.conf");
    struct section *sections = config.sections;
    bool accepted = !config.mistakes;
    fuzz_end_messages(accepted);
    for (const struct section *section = sections; section; section = section->next)
        require_sound(section);
    config_free(sections);
    fclose(file);
    return accepted;
}

void target_run(const uint8_t *data, size_t size)
{
    parse(data, size);
}

void target_make_seeds(void)
{
    static const char *const seeds[] = {
        "# Products\n[skus]\nsource = echo 'a; b' # c\nrebuild-every = 24h\ncarry = 10m\n"
        "error-rate = 0.1%\nmax-shrink = 20\nsnapshot = /nowhere/skus\nsave-every = 1m\n",
        "\xef\xbb\xbf[seen] ; a window\r\ncapacity = 1M\r\nwindow = 1h\r\nslices = 4\r\n"
        "no-refresh = yes\r\n[other]\r\ncapacity: 10\r\ncounting = on\r\nmode = 0660\r\n",
        "[fleet]\nfrom = keys.csv\ncolumn = sku\ndelimiter = tab\nredis = redis://[::1]:1/2\n"
        "redis-user = u\nredis-password-file = /nowhere\nreplication = sync\ndeadline = 5s\n",
        "[a]\ncapacity = 5\nredis = unix:///nowhere\nreplication = async\nmax-bytes = 2GiB\n",
    };
    for (size_t i = 0; i < COUNT_OF(seeds); i++) {
        require(parse(seeds[i], strlen(seeds[i])));
        fuzz_seed(seeds[i], strlen(seeds[i]));
    }
    /* Every key, so that a new option is fuzzed with no change here. */
    for (size_t i = 0; options_at(i); i++) {
        char text[128];
        snprintf(text, sizeof text, "[a]\nsource = true\n%s = 1\n", options_at(i)->name);
        fuzz_seed(text, strlen(text));
    }
}
