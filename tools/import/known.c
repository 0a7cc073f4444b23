#include "import/known.h"

#include "common/human.h"
#include "input/reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* The known keys must leave a wrong funnel no more than this chance to pass. */
#define MOST_CHANCE 1e-3

#define MOST_DISTINCT 1024

struct trial {
    const struct original *original;
    bool tries_funnels;
    uint64_t keys;
    uint64_t absent;
    struct shown first_absent;
    bool funnel_fails[SHMBLOOM_GUAVA_INTEGER + 1];
    size_t distinct; /* a key that is given twice proves no more */
    uint64_t hashes[MOST_DISTINCT];
    struct sink sink;
};

static void note_distinct(struct trial *trial, struct shmbloom_key key)
{
    if (trial->distinct == MOST_DISTINCT)
        return;
    uint64_t hash = XXH3_64bits(key.data, key.len);
    for (size_t i = 0; i < trial->distinct; i++)
        if (trial->hashes[i] == hash)
            return;
    trial->hashes[trial->distinct++] = hash;
}

static void try_key(struct trial *trial, struct shmbloom_key key)
{
    trial->keys++;
    note_distinct(trial, key);
    if (!original_holds(trial->original, key) && !trial->absent++)
        trial->first_absent = shown_bytes(key.data, key.len);
    struct shmbloom_frozen_layer layer = trial->original->layers[0];
    for (layer.hashing = SHMBLOOM_GUAVA_STRING;
         trial->tries_funnels && layer.hashing <= SHMBLOOM_GUAVA_INTEGER; layer.hashing++)
        trial->funnel_fails[layer.hashing] =
            trial->funnel_fails[layer.hashing] || !shmbloom_frozen_holds(&layer, key.data, key.len);
}

static bool try_batch(void *trial, const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        try_key(trial, batch->keys[i]);
    return true;
}

static bool try_file(struct trial *trial, const char *path)
{
    struct input input;
    if (!input_open(&input, &(struct input_options){.path = path}))
        return false;
    trial->sink.handle = try_batch;
    trial->sink.context = trial;
    bool ok =
        reader_run(&input, &(struct reader_options){.format.name = FORMAT_LINES}, &trial->sink) &&
        (trial->sink.keys || complain("%s has no keys.", input.label.text));
    input_close(&input);
    return ok;
}

/* The name of a funnel, other than the given one, under which every key is present; or NULL. */
static const char *other_funnel(const struct trial *trial)
{
    for (unsigned funnel = SHMBLOOM_GUAVA_STRING;
         trial->tries_funnels && funnel <= SHMBLOOM_GUAVA_INTEGER; funnel++)
        if (funnel != trial->original->layers[0].hashing && !trial->funnel_fails[funnel])
            return import_funnel_names[funnel];
    return NULL;
}

static bool refuse_absent(const struct trial *trial)
{
    const char *other = other_funnel(trial);
    const char *remedy = trial->tries_funnels
                             ? "No other funnel fits either. Check the file and the keys; a funnel "
                               "of your own needs --funnel string, and keys that are its bytes"
                             : "Check that this is the right filter, and that it is recent enough";
    return complain("the original lacks %s of %s, such as \"%s\".\n%s%s.",
                    human_count(trial->absent).text, human_many(trial->keys, "known key").text,
                    trial->first_absent.text, other ? "It has them all with --funnel " : remedy,
                    other ? other : "");
}

static bool judge(const struct trial *trial)
{
    if (trial->absent)
        return refuse_absent(trial);
    if (!trial->tries_funnels)
        return true;
    double rate = original_rate(trial->original);
    if (pow(rate, (double)trial->distinct) <= MOST_CHANCE && !other_funnel(trial))
        return true;
    return complain("%s cannot show that the funnel is right, since %s of all keys pass for "
                    "present.\nGive more of them. If there are no more, give --no-known-keys.",
                    human_many(trial->distinct, "known key").text, human_rate(rate).text);
}

bool known_keys_agree(const struct original *original, const struct import_options *options)
{
    if (!options->known_count && !options->known_file)
        return true;
    struct trial *trial = calloc(1, sizeof *trial);
    if (!trial)
        return complain("out of memory.");
    trial->original = original;
    trial->tries_funnels = original->layers[0].hashing != SHMBLOOM_REDISBLOOM;
    for (size_t i = 0; i < options->known_count; i++)
        try_key(trial, (struct shmbloom_key){options->known[i], strlen(options->known[i])});
    bool ok = (!options->known_file || try_file(trial, options->known_file)) && judge(trial);
    free(trial);
    return ok;
}
