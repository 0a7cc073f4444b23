/* Messages that name options, in each client's spelling. What does not fit is cut off. */
#ifndef SHMBLOOM_OPTIONS_MESSAGE_H
#define SHMBLOOM_OPTIONS_MESSAGE_H

#include "shmbloom_tables.h"

#define TEXT_OF(macro) TEXT_OF_TOKENS(macro)
#define TEXT_OF_TOKENS(tokens) #tokens

/* Append a pattern, in which these are replaced:
 *
 *     {error_rate}   an option, by its name in C: error_rate, --error-rate or errorRate
 *     {NAME}         the filter's name
 *     {drop}         any other word is a command: `shmbloom drop NAME`, or drop() in PHP */
void message_add_pattern(struct shmbloom_message *message, const char *pattern,
                         enum shmbloom_spelling spelling, const char *filter_name);

#endif
