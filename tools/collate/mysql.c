/* MySQL and MariaDB give weights through WEIGHT_STRING(). */
#include "collate/oracle.h"

#define PAGE_CHARACTERS 256

/* Write an expression for the text in the column's character set. */
static void write_text(struct question *question, struct oracle *oracle, struct span text)
{
    fputs("CONVERT(CONVERT(x'", question->stream);
    for (size_t i = 0; i < text.count; i++)
        for (int shift = 28; shift >= 0; shift -= 4)
            putc_unlocked("0123456789abcdef"[text.at[i] >> shift & 15], question -> stream);
    fprintf(question->stream, "' USING utf32) USING %s)", oracle->type->charset);
}

/* What the column would hold: a '?' for each character that it cannot. */
static bool store(struct oracle *oracle, struct span text, struct numbers *stored)
{
    struct question question;
    if (!question_begin(&question, oracle))
        return false;
    fputs("SELECT CAST(CONVERT(", question.stream);
    write_text(&question, oracle, text);
    fputs(" USING utf32) AS BINARY)", question.stream);
    bool ok = question_ask(&question, oracle, stored);
    answer_decode(stored, 4);
    return ok;
}

/* Only MariaDB can be asked for one level, and only MariaDB reads that comment. */
static bool ask_weight_string(struct oracle *oracle, struct span text, struct numbers *bytes)
{
    struct question question;
    if (!question_begin(&question, oracle))
        return false;
    fputs("SELECT WEIGHT_STRING(", question.stream);
    write_text(&question, oracle, text);
    fprintf(question.stream, " COLLATE %s /*M! LEVEL 1 */)", oracle->type->collation);
    return question_ask(&question, oracle, bytes);
}

static bool weigh_text(struct oracle *oracle, struct span text, struct numbers *weights)
{
    bool ok = ask_weight_string(oracle, text, weights);
    answer_decode(weights, oracle->weight_bytes);
    for (size_t i = 0; oracle->has_levels && i < weights->count; i++)
        if (!weights->at[i])
            weights->count = i;
    return ok;
}

static bool weigh(struct oracle *oracle, const struct sequences *texts, struct sequences *weights)
{
    return oracle_apply(oracle, weigh_text, texts, weights);
}

/* A digit has one weight on each level. Where there are several levels, weights have two bytes. */
static bool learn_form_of_weights(struct oracle *oracle)
{
    struct numbers digit = {0}, euro = {0};
    bool ok = ask_weight_string(oracle, SPAN_OF('1'), &digit) &&
              ask_weight_string(oracle, SPAN_OF(0x20ac), &euro);
    oracle->has_levels = digit.count > 4 && !digit.at[2] && !digit.at[3];
    oracle->weight_bytes = oracle->has_levels ? 2 : digit.count;
    if (ok && (oracle->weight_bytes < 1 || oracle->weight_bytes > 3))
        ok = oracle_refuse(oracle, "its weights have an unknown form");
    if (spans_are_equal(numbers_span(&euro), (struct span){(uint32_t[]){0xe2, 0x82, 0xac}, 3}))
        oracle->weight_bytes = 0;
    numbers_free(&digit);
    numbers_free(&euro);
    return ok;
}

/* MariaDB stores surrogates. MySQL takes no text that has one, so their pages are left empty. */
static bool list_pages(struct oracle *oracle, struct sequences *pages)
{
    struct numbers surrogate = {0};
    bool ok = store(oracle, SPAN_OF(FIRST_SURROGATE), &surrogate);
    for (uint32_t character = 0; character < SHMBLOOM_CODE_POINTS; character++) {
        if (surrogate.count || character - FIRST_SURROGATE >= SURROGATES)
            numbers_add(&pages->items, character);
        if (character % PAGE_CHARACTERS == PAGE_CHARACTERS - 1)
            sequences_end(pages);
    }
    numbers_free(&surrogate);
    return ok;
}

static bool survey(struct oracle *oracle, uint8_t classes[SHMBLOOM_CODE_POINTS])
{
    struct sequences pages = {0}, stored = {0};
    bool ok = learn_form_of_weights(oracle) && list_pages(oracle, &pages) &&
              oracle_apply(oracle, store, &pages, &stored);
    for (uint32_t character = 0; ok && character < SHMBLOOM_CODE_POINTS; character++) {
        struct span page = sequences_get(&stored, character / PAGE_CHARACTERS);
        if (page.count != PAGE_CHARACTERS ||
            (page.at[character % PAGE_CHARACTERS] == '?' && character != '?'))
            classes[character] = CHARACTER_UNREADABLE;
    }
    sequences_free(&pages);
    sequences_free(&stored);
    return ok;
}

const struct oracle_methods mysql_oracle = {survey, weigh};
