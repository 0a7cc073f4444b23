#include "collate/lesson.h"

#include <stdlib.h>
#include <uninorm.h>

void lesson_join(const struct lesson *lesson, struct span text, struct numbers *joined)
{
    for (size_t i = 0; i < text.count; i++)
        numbers_append(joined, sequences_get(&lesson->weights, text.at[i]));
}

/* The parts have lower code points, so their weights are known. */
static void join_parts(const struct lesson *lesson, uint32_t character, struct numbers *joined)
{
    uint32_t parts[UC_DECOMPOSITION_MAX_LENGTH];
    int count = uc_canonical_decomposition(character, parts);
    lesson_join(lesson, (struct span){parts, count < 0 ? 0 : (size_t)count}, joined);
}

bool lesson_weigh_characters(struct lesson *lesson)
{
    struct oracle *oracle = &lesson->oracle;
    struct sequences asked = {0}, answers = {0};
    struct numbers weights = {0};
    bool ok = oracle->methods->survey(oracle, lesson->classes);
    for (uint32_t character = 0; ok && character < SHMBLOOM_CODE_POINTS; character++)
        if (lesson->classes[character] == CHARACTER_ASKED)
            sequences_add(&asked, SPAN_OF(character));
    ok = ok && oracle->methods->weigh(oracle, &asked, &answers);
    for (uint32_t character = 0, next = 0; ok && character < SHMBLOOM_CODE_POINTS; character++) {
        weights.count = 0;
        if (lesson->classes[character] == CHARACTER_ASKED)
            numbers_append(&weights, sequences_get(&answers, next++));
        else if (lesson->classes[character] == CHARACTER_UNIQUE)
            numbers_add(&weights, character);
        else if (lesson->classes[character] == CHARACTER_COMPOSED)
            join_parts(lesson, character, &weights);
        sequences_add(&lesson->weights, numbers_span(&weights));
    }
    struct span space = sequences_get(&lesson->weights, ' ');
    lesson->coarsening.space = space.count ? *space.at : UINT32_MAX;
    numbers_free(&weights);
    sequences_free(&asked);
    sequences_free(&answers);
    return ok;
}

void lesson_free(struct lesson *lesson)
{
    oracle_free(&lesson->oracle);
    sequences_free(&lesson->weights);
    coarsening_free(&lesson->coarsening);
    free(lesson);
}
