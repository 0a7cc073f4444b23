/* What has been learnt of a collation so far. */
#ifndef COLLATE_LESSON_H
#define COLLATE_LESSON_H

#include "collate/coarsening.h"
#include "collate/oracle.h"

struct lesson {
    struct oracle oracle;
    uint8_t classes[SHMBLOOM_CODE_POINTS]; /* an enum character_class for each code point */
    struct sequences weights;              /* of each code point when it stands alone */
    struct coarsening coarsening;
};

/* Fill in `classes` and `weights`. */
bool lesson_weigh_characters(struct lesson *lesson);

/* Append the weights of the text's characters, one after another. */
void lesson_join(const struct lesson *lesson, struct span text, struct numbers *joined);

void lesson_free(struct lesson *lesson);

#endif
