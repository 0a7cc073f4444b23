/* PostgreSQL's citext compares what lower() makes of two texts, so those characters are weights. */
#include "collate/oracle.h"

static bool lower(struct oracle *oracle, struct span text, struct numbers *lowered)
{
    struct question question;
    if (!question_begin(&question, oracle))
        return false;
    /* It folds by the database's collation, whatever the column's is. */
    fputs("SELECT lower(E'", question.stream);
    question_write_escaped(&question, text);
    fputs("'::text)", question.stream);
    bool ok = question_ask(&question, oracle, lowered);
    answer_decode(lowered, 0);
    return ok;
}

static bool weigh(struct oracle *oracle, const struct sequences *texts, struct sequences *weights)
{
    return oracle_apply(oracle, lower, texts, weights);
}

const struct oracle_methods citext_oracle = {oracle_survey_postgres, weigh};
