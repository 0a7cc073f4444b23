/* shmbloom info, and shmbloom list */
#include "cli/commands.h"
#include "common/human.h"
#include "common/json.h"
#include "fleet/status.h"
#include "ops/explain.h"
#include "ops/fetch.h"

#include <errno.h>
#include <grp.h>
#include <math.h>
#include <pwd.h>
#include <string.h>

#define BAR_CELLS 24

static double seconds(uint64_t ms)
{
    return (double)ms / 1000;
}

/* clang-format off */
static json_t *layers_json(const struct shmbloom_info *info)
{
    json_t *layers = json_array();
    for (uint32_t i = 0; i < info->layer_count; i++) {
        const struct shmbloom_layer_info *layer = &info->layers[i];
        json_array_append_new(layers, json_pack("{sI sI sI si sf sf sf sb sb}",
            "capacity", json_count(layer->capacity),
            "count", json_count(layer->count),
            "bytes", json_count(layer->bytes),
            "lines_per_key", (int)layer->lines_per_key,
            "fill", layer->fill,
            "estimated_error_rate", layer->estimated_error_rate,
            "idle_seconds", seconds(layer->idle_ms),
            "kept", layer->kept,
            "expired", layer->expired));
    }
    return layers;
}

static json_t *fleet_json(const char *name, const struct shmbloom_info *info)
{
    struct ledger *ledger = info->replicated ? ledger_fetch(name) : NULL;
    json_t *fleet = ledger ? status_json(ledger) : json_null();
    free(ledger);
    return fleet;
}

static json_t *missed_examples_json(const char *name, const struct shmbloom_info *info)
{
    char examples[SHMBLOOM_MISSED_EXAMPLES][SHMBLOOM_MISSED_EXAMPLE_BYTES];
    int count = info->missed_keys > 0 ? fetch_missed_examples(name, examples) : 0;
    json_t *array = json_array();
    for (int i = 0; i < count; i++)
        json_array_append_new(array, json_string(shown(examples[i]).text));
    return array;
}

static const char *serve_state(const struct shmbloom_info *info)
{
    return !info->is_served ? NULL : info->serve_is_alive ? "running" : "stopped";
}

static json_t *info_json(const char *name, const struct shmbloom_info *info)
{
    char mode[16];
    snprintf(mode, sizeof mode, "%04o", info->mode);
    json_t *reach = info->journal_reach_ms < 0
        ? json_null() : json_real(seconds((uint64_t)info->journal_reach_ms));
    json_t *last_rebuild = !info->rebuilds ? json_null() : json_pack("{sf sf sI sI so so}",
        "age_seconds", seconds(info->last_rebuild.age_ms),
        "took_seconds", seconds(info->last_rebuild.took_ms),
        "keys", json_count(info->last_rebuild.keys),
        "carried_adds", json_count(info->last_rebuild.carried_adds),
        "missed_keys", info->missed_keys < 0 ? json_null() : json_integer(info->missed_keys),
        "missed_examples", missed_examples_json(name, info));

    json_t *window = !info->window_ms ? json_null() : json_pack("{sf si sb}",
        "seconds", seconds(info->window_ms),
        "slices", (int)info->slices,
        "refresh", !info->no_refresh);

    return json_pack("{ss ss ss sI sI sI sf sf sb ss? sI sI sI so so sb sb sI so sI sI ss sb sI so ss? s{sI sI sI} sI sI sb sb ss? so so}",
        "name", name,
        "kind", info->kind,
        "state", info->state,
        "epoch", json_count(info->epoch),
        "capacity", json_count(info->capacity),
        "count", json_count(info->count),
        "error_rate", info->error_rate,
        "estimated_error_rate", info->estimated_error_rate,
        "over_capacity", info->over_capacity,
        "over_capacity_cause", info->over_capacity_cause,
        "filter_bytes", json_count(info->filter_bytes),
        "segment_bytes", json_count(info->segment_bytes),
        "spare_bytes", json_count(info->spare_bytes),
        "max_bytes", info->max_bytes ? json_integer(json_count(info->max_bytes)) : json_null(),
        "window", window,
        "removes_ignored", info->removes_ignored_ms != 0,
        "fold_case", info->fold_case,
        "journal_slots", json_count(info->journal_slots),
        "journal_reach_seconds", reach,
        "uid", json_count(info->owner),
        "gid", json_count(info->group),
        "mode", mode,
        "rebuilding", info->rebuilding,
        "rebuilds", json_count(info->rebuilds),
        "last_rebuild", last_rebuild,
        "last_rebuild_error", info->last_attempt_problem,
        "answers",
            "absent", json_count(info->answers[SHMBLOOM_ABSENT]),
            "maybe", json_count(info->answers[SHMBLOOM_MAYBE]),
            "unknown", json_count(info->answers[SHMBLOOM_UNKNOWN]),
        "reported_false_positives", json_count(info->false_positives),
        "archive_bytes", json_count(info->archive_bytes),
        "misses_a_writer", info->misses_a_writer,
        "may_have_lost_adds", info->unsure_for_ms >= 0,
        "serve", serve_state(info),
        "fleet", fleet_json(name, info),
        "layers", layers_json(info));
}
/* clang-format on */

static void print_keys(const struct shmbloom_info *info)
{
    double load = (double)info->count / (double)info->capacity;
    char bar[BAR_CELLS + 1] = "";
    memset(bar, '.', BAR_CELLS);
    memset(bar, '#', (size_t)round(fmin(load, 1) * BAR_CELLS));
    printf("  keys          [%s] %.0f%%  %s of %s\n", bar, load * 100,
           human_count(info->count).text, human_count(info->capacity).text);
    if (info->over_capacity)
        printf("                over capacity: %s\n", info->over_capacity_cause);
}

static void print_kind(const struct shmbloom_info *info)
{
    printf("  kind          %s", info->kind);
    if (info->window_ms)
        printf(" of %s in %s%s", human_duration(info->window_ms).text,
               human_many(info->slices, "slice").text, info->no_refresh ? ", no refresh" : "");
    if (info->max_bytes)
        printf(", up to %s", human_bytes(info->max_bytes).text);
    if (info->removes_ignored_ms)
        printf(", ignoring removes for now");
    printf("%s; epoch %s\n", info->fold_case ? ", folding case" : "",
           human_count(info->epoch).text);
}

static void print_access(const struct shmbloom_info *info)
{
    const struct passwd *owner = getpwuid(info->owner);
    const struct group *group = getgrgid(info->group);
    printf("  access        %04o, owner %s (%u), group %s (%u)\n", info->mode,
           shown(owner ? owner->pw_name : "unnamed").text, info->owner,
           shown(group ? group->gr_name : "unnamed").text, info->group);
}

static void print_history(const char *name, const struct shmbloom_info *info)
{
    printf("  journal       %s, and %s of older ones; ",
           human_many(info->journal_slots, "add").text, human_bytes(info->archive_bytes).text);
    if (info->journal_reach_ms < 0)
        printf("holds every add so far\n");
    else
        printf("reaches back %s\n", human_duration((uint64_t)info->journal_reach_ms).text);
    if (!info->rebuilds)
        printf("  last rebuild  never\n");
    else
        printf("  last rebuild  %s ago, in %s: %s read, %s carried over\n",
               human_duration(info->last_rebuild.age_ms).text,
               human_duration(info->last_rebuild.took_ms).text,
               human_many(info->last_rebuild.keys, "key").text,
               human_many(info->last_rebuild.carried_adds, "add").text);
    if (info->missed_keys > 0)
        printf("  missed        %s\n", explain_missed(name, (uint64_t)info->missed_keys).text);
    if (info->unsure_for_ms >= 0)
        printf("  crash         adds up to %s ago may have been lost\n",
               human_duration((uint64_t)info->unsure_for_ms).text);
    if (info->is_served)
        printf("  serve         %s\n", serve_state(info));
    if (info->last_attempt_problem)
        printf("  last attempt  failed: %s\n", info->last_attempt_problem);
    for (const struct shmbloom_layer_info *layer = info->layers;
         layer < info->layers + info->layer_count; layer++)
        if (layer->kept)
            printf("  kept layer    %s, error rate %s, last written %s ago; a later rebuild frees "
                   "it\n",
                   human_bytes(layer->bytes).text, human_rate(layer->estimated_error_rate).text,
                   human_duration(layer->idle_ms).text);
}

static void print_info(const char *name, const struct shmbloom_info *info)
{
    printf("%s: %s%s%s\n", name, info->state,
           strcmp(info->state, "ready") == 0 ? "" : ", so every check answers \"unknown\"",
           info->rebuilding ? "; a rebuild is running" : "");
    print_keys(info);
    printf("  error rate    %s estimated, %s asked\n", human_rate(info->estimated_error_rate).text,
           human_rate(info->error_rate).text);
    printf("  memory        %s in %s, %s in all\n", human_bytes(info->filter_bytes).text,
           human_many(info->layer_count, "layer").text, human_bytes(info->segment_bytes).text);
    print_kind(info);
    print_access(info);
    print_history(name, info);
    struct ledger *ledger = info->replicated ? ledger_fetch(name) : NULL;
    if (ledger)
        status_print(ledger);
    free(ledger);
}

int command_info(const struct options *options)
{
    struct shmbloom_info info;
    int error = fetch_info(options->name, &info);
    if (error) {
        explain(options->name, error);
        return EXIT_ERROR;
    }
    if (options->json)
        return json_print(info_json(options->name, &info));
    print_info(options->name, &info);
    return EXIT_OK;
}

struct listing {
    json_t *array; /* NULL for a table */
    int name_width;
};

static int measure_name(const char *name, void *context)
{
    struct listing *listing = context;
    if ((int)strlen(name) > listing->name_width)
        listing->name_width = (int)strlen(name);
    return 0;
}

#define ROW_FORMAT "%-*s  %-8s  %15s  %15s  %8s  %9s  %9s\n"

static int list_one(const char *name, void *context)
{
    const struct listing *listing = context;
    struct shmbloom_info info;
    int error = fetch_info(name, &info);
    if (error == -ENOENT)
        return 0;
    if (listing->array) {
        json_t *entry = error ? json_pack("{ss ss ss}", "name", name, "state", "error", "error",
                                          shmbloom_strerror(error))
                              : info_json(name, &info);
        return json_array_append_new(listing->array, entry) == 0 ? 0 : -ENOMEM;
    }
    if (error)
        printf("%-*s  %-8s  %s\n", listing->name_width, name, "error", shmbloom_strerror(error));
    else
        printf(ROW_FORMAT, listing->name_width, name, info.state, human_count(info.count).text,
               human_count(info.capacity).text, human_rate(info.error_rate).text,
               human_rate(info.estimated_error_rate).text, human_bytes(info.segment_bytes).text);
    return 0;
}

int command_list(const struct options *options)
{
    struct listing listing = {options->json ? json_array() : NULL, (int)strlen("NAME")};
    if (!options->json && shmbloom_list(measure_name, &listing) == 0)
        printf(ROW_FORMAT, listing.name_width, "NAME", "STATE", "KEYS", "CAPACITY", "ASKED",
               "ESTIMATED", "MEMORY");
    int error = shmbloom_list(list_one, &listing);
    if (error) {
        json_decref(listing.array);
        complain("cannot list /dev/shm: %s.", shmbloom_strerror(error));
        return EXIT_ERROR;
    }
    return options->json ? json_print(listing.array) : EXIT_OK;
}
