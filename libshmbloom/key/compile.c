/* From a function that weighs characters to the table of a collation. */
#include "key/collation.h"
#include "os/io.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_WORDS ((COLLATION_MOST_BYTES - sizeof(struct collation)) / sizeof(uint32_t))

struct character {
    int count; /* -1 if it cannot be read */
    uint32_t weights[SHMBLOOM_MAX_WEIGHTS];
};

struct compiler {
    const struct shmbloom_collation *source;
    struct collation *table;
    uint32_t word_count;
    struct character page[COLLATION_PAGE_SIZE];
};

static bool weigh(const struct shmbloom_collation *source, uint32_t code_point,
                  struct character *character)
{
    character->count = source->weigh(source->context, code_point, character->weights);
    bool valid = character->count >= -1 && character->count <= SHMBLOOM_MAX_WEIGHTS;
    for (int i = 0; valid && i < character->count; i++)
        valid = character->weights[i] != COLLATION_NO_WEIGHT;
    return valid;
}

/* Whether every character has the first one's weights, with the last raised by `step` each time. */
static bool is_regular(const struct character *page, uint32_t step)
{
    int count = page[0].count;
    for (uint32_t place = 1; place < COLLATION_PAGE_SIZE; place++) {
        if (page[place].count != count)
            return false;
        for (int i = 0; i < count; i++)
            if (page[place].weights[i] != page[0].weights[i] + (i + 1 == count ? place * step : 0))
                return false;
    }
    return true;
}

/* The first page always has an entry for each character, which is quickest for ASCII. */
static enum page_form form_of(const struct character *page, uint32_t number)
{
    if (number && is_regular(page, 0))
        return PAGE_OF_SAME;
    return number && is_regular(page, 1) ? PAGE_OF_RISING : PAGE_OF_EACH;
}

static bool compile_page(struct compiler *compiler, uint32_t number)
{
    uint32_t *words = compiler->table->words;
    for (uint32_t place = 0; place < COLLATION_PAGE_SIZE; place++)
        if (!weigh(compiler->source, number * COLLATION_PAGE_SIZE + place, &compiler->page[place]))
            return false;
    enum page_form form = form_of(compiler->page, number);
    uint32_t entry_count = form == PAGE_OF_EACH ? COLLATION_PAGE_SIZE : 1;
    uint32_t first_entry = compiler->word_count;
    words[number] = first_entry << COLLATION_INDEX_SHIFT | form;
    compiler->word_count += entry_count;
    for (uint32_t place = 0; place < entry_count; place++) {
        const struct character *character = &compiler->page[place];
        uint32_t count = character->count < 0 ? 0 : (uint32_t)character->count;
        if (compiler->word_count + count > MOST_WORDS)
            return false;
        words[first_entry + place] = compiler->word_count << COLLATION_INDEX_SHIFT |
                                     (character->count < 0 ? COLLATION_UNREADABLE : count);
        memcpy(words + compiler->word_count, character->weights, count * sizeof *words);
        compiler->word_count += count;
    }
    return true;
}

static bool compile(struct compiler *compiler)
{
    const struct shmbloom_collation *source = compiler->source;
    struct collation *table = compiler->table;
    struct character space;
    if (!weigh(source, ' ', &space) || (source->pads && space.count > 1))
        return false;
    *table = (struct collation){
        .version = COLLATION_VERSION,
        .pad_weight = source->pads && space.count == 1 ? space.weights[0] : COLLATION_NO_WEIGHT,
    };
    memcpy(table->magic, COLLATION_MAGIC, sizeof table->magic);
    snprintf(table->name, sizeof table->name, "%s", source->name);
    compiler->word_count = COLLATION_PAGES;
    for (uint32_t number = 0; number < COLLATION_PAGES; number++)
        if (!compile_page(compiler, number))
            return false;
    table->bytes = (uint32_t)(sizeof *table + compiler->word_count * sizeof(uint32_t));
    table->checksum = collation_checksum(table);
    return true;
}

int shmbloom_collation_save_fd(const struct shmbloom_collation *collation, int fd)
{
    if (!collation || !collation->name || !collation->weigh)
        return -EINVAL;
    struct compiler *compiler = malloc(sizeof *compiler);
    struct collation *table = malloc(COLLATION_MOST_BYTES);
    int error = -ENOMEM;
    if (compiler && table) {
        compiler->source = collation;
        compiler->table = table;
        error = compile(compiler) ? io_write(fd, table, table->bytes) : -EINVAL;
    }
    free(table);
    free(compiler);
    return error;
}
