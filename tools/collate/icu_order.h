/* Comparing texts by their primary weights alone, under one of PostgreSQL's ICU collations.
 *
 * The server compares at the collation's full strength. But U+FFFE has the lowest primary weight
 * and U+FFFF the highest, so with those appended, the primary weights always decide. No text that
 * is passed here may hold either of them, or U+10FFFF. */
#ifndef COLLATE_ICU_ORDER_H
#define COLLATE_ICU_ORDER_H

#include "collate/oracle.h"

/* Of one text's weights to another's. */
enum relation {
    SORTS_BEFORE = '<',
    IS_SAME = '=',
    EXTENDS = '+', /* it starts with all of the other's, and has more */
    SORTS_AFTER = '>',
};

/* Append the relation of each of `texts` to the one of `others` at the same index. */
bool icu_relate(struct oracle *oracle, const struct sequences *texts,
                const struct sequences *others, struct numbers *relations);

/* Append the indexes of the texts that have any weight, in their order. */
bool icu_sort(struct oracle *oracle, const struct sequences *texts, struct numbers *order);

/* Append the code points above U+FFFF that the server's version of Unicode has assigned. */
bool icu_list_assigned(struct oracle *oracle, struct numbers *characters);

#endif
