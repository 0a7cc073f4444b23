/* Asking a server for the primary weights of texts: the numbers by which it compares them before it
 * looks at accents and case. Texts that it calls equal have the same primary weights.
 *
 * A call that returns false has filled in the problem. */
#ifndef COLLATE_ORACLE_H
#define COLLATE_ORACLE_H

#include "collate/sequences.h"
#include "database/database.h"

#include <shmbloom_collation.h>
#include <stdio.h>

#define FIRST_SURROGATE 0xd800
#define SURROGATES 0x800
#define FIRST_HANGUL_SYLLABLE 0xac00
#define HANGUL_SYLLABLES 11172

enum character_class {
    CHARACTER_ASKED,      /* the server is asked for its weights */
    CHARACTER_UNIQUE,     /* it equals no other, so its code point serves as its weight */
    CHARACTER_COMPOSED,   /* it has the weights of its canonical decomposition */
    CHARACTER_UNREADABLE, /* the column cannot hold it */
};

struct oracle;

struct oracle_methods {
    /* Comes first. Set the class of each code point that is not CHARACTER_ASKED. */
    bool (*survey)(struct oracle *oracle, uint8_t classes[SHMBLOOM_CODE_POINTS]);

    /* Append each text's weights. */
    bool (*weigh)(struct oracle *oracle, const struct sequences *texts, struct sequences *weights);

    /* Append the index of each text whose weights are not the guessed ones. It is NULL where
     * weighing is as quick. */
    bool (*refute)(struct oracle *oracle, const struct sequences *texts,
                   const struct sequences *guesses, struct numbers *wrong);
};

extern const struct oracle_methods mysql_oracle;
extern const struct oracle_methods citext_oracle;
extern const struct oracle_methods icu_oracle;

struct oracle {
    const struct oracle_methods *methods;
    const struct backend *backend;
    struct connection *connection;
    const struct column_type *type;
    struct problem *problem;

    size_t weight_bytes;    /* MySQL's; 0 if the weights are characters in UTF-8 */
    bool has_levels;        /* MySQL's: a weight of 0 ends the primary ones */
    struct numbers letters; /* ICU's: see icu.c */
    struct sequences long_letters;
};

void oracle_free(struct oracle *oracle);

/* As the method `refute`, for any oracle. */
bool oracle_refute(struct oracle *oracle, const struct sequences *texts,
                   const struct sequences *guesses, struct numbers *wrong);

/* Fill in a permanent problem: the collation cannot be matched, for this reason. */
bool oracle_refuse(struct oracle *oracle, const char *reason);

/* False if memory has run out. */
bool oracle_has_memory(struct oracle *oracle);

/* The rest is for the oracles themselves. */

/* A query, written to `stream`. */
struct question {
    FILE *stream;
    char *sql;
    size_t len;
};

bool question_begin(struct question *question, struct oracle *oracle);

/* Run and free the query. Its one value is appended to `answer`, byte by byte. */
bool question_ask(struct question *question, struct oracle *oracle, struct numbers *answer);

/* Write a text in UTF-8, as it stands within PostgreSQL's E'...'. */
void question_write_escaped(struct question *question, struct span text);

/* Replace bytes with the big-endian numbers of this width, or for 0 the UTF-8, that they spell. */
void answer_decode(struct numbers *answer, size_t width);

/* Append what some function of the server makes of one text. */
typedef bool text_function(struct oracle *oracle, struct span text, struct numbers *result);

/* Append the function's result for each text, asking for many at once. */
bool oracle_apply(struct oracle *oracle, text_function *function, const struct sequences *texts,
                  struct sequences *results);

/* The part of a survey that holds for any of PostgreSQL's text. */
bool oracle_survey_postgres(struct oracle *oracle, uint8_t classes[SHMBLOOM_CODE_POINTS]);

#endif
