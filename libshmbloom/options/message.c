#include "options/message.h"

#include "options/table.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 2, 3))) static void add(struct shmbloom_message *message,
                                                      const char *format, ...)
{
    size_t used = strlen(message->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message->text + used, sizeof message->text - used, format, arguments);
    va_end(arguments);
}

static void add_word(struct shmbloom_message *message, const char *word,
                     enum shmbloom_spelling spelling, const char *filter_name)
{
    const struct shmbloom_option *option = shmbloom_option_find(SHMBLOOM_SPELL_C, word, ~0U);
    if (option && spelling == SHMBLOOM_SPELL_TOOL)
        add(message, "--%s", option->names[spelling]);
    else if (option)
        add(message, "%s", spelling == SHMBLOOM_SPELL_PHP ? option->names[spelling] : word);
    else if (strcmp(word, "NAME") == 0)
        add(message, "%s", filter_name);
    else if (spelling == SHMBLOOM_SPELL_PHP)
        add(message, "%s()", word);
    else
        add(message, "`shmbloom %s %s`", word, filter_name);
}

void message_add_pattern(struct shmbloom_message *message, const char *pattern,
                         enum shmbloom_spelling spelling, const char *filter_name)
{
    for (const char *open; (open = strchr(pattern, '{'));) {
        char word[32];
        int len = (int)strcspn(open + 1, "}");
        snprintf(word, sizeof word, "%.*s", len, open + 1);
        add(message, "%.*s", (int)(open - pattern), pattern);
        add_word(message, word, spelling, filter_name);
        pattern = open + 1 + len + (open[1 + len] == '}');
    }
    add(message, "%s", pattern);
}

static void add_choices(struct shmbloom_message *message, const struct shmbloom_option *option)
{
    for (size_t i = 0; i < option->choice_count; i++) {
        const char *separator = i + 1 < option->choice_count ? ", " : " or ";
        if (option->choices[i])
            add(message, "%s%s", *message->text ? separator : "", option->choices[i]);
    }
}

struct shmbloom_message shmbloom_option_limits(const struct shmbloom_option *option)
{
    const struct option_row *row = option_row_of(option);
    struct shmbloom_message message = {""};
    if (row->limits)
        add(&message, "%s", row->limits);
    else if (option->type == SHMBLOOM_OPTION_CHOICE)
        add_choices(&message, option);
    else if (option->type == SHMBLOOM_OPTION_FLAG)
        add(&message, "true or false");
    else
        add(&message, "a whole number from %.0f to %.0f", row->least, row->most);
    return message;
}
