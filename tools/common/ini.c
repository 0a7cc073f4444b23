#include "common/ini.h"

#include <ctype.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

static char *skip_blanks(char *text)
{
    while (isspace((unsigned char)*text) || strncmp(text, NO_BREAK_SPACE, 2) == 0)
        text += isspace((unsigned char)*text) ? 1 : 2;
    return text;
}

/* Cut the text off at `end`, and take the blanks off both its ends. */
static char *trim(char *text, char *end)
{
    *end = '\0';
    char *start = skip_blanks(text);
    for (text = end = start; *text; text = skip_blanks(end))
        end = text + 1;
    *end = '\0';
    return start;
}

static bool is_comment_or_nothing(const char *text)
{
    return !*text || *text == '#' || *text == ';';
}

/* A comment follows a blank, so that a path or a URL keeps its ; and #. */
static bool is_end_of_value(char *text)
{
    const char *next = skip_blanks(text);
    return !*text || (next != text && is_comment_or_nothing(next));
}

static enum ini_line refuse(struct ini *ini, enum ini_line sort, const char *problem)
{
    ini->problem = problem;
    return sort;
}

static enum ini_line take_heading(struct ini *ini, char *text)
{
    char *end = strchr(text, ']');
    if (!end || !is_comment_or_nothing(skip_blanks(end + 1)))
        return refuse(ini, INI_BAD_HEADING, "a section's line is [NAME], and nothing else.");
    ini->name = trim(text + 1, end);
    return INI_HEADING;
}

static enum ini_line take_entry(struct ini *ini, char *text)
{
    char *sign = strpbrk(text, "=:");
    if (!sign)
        return refuse(ini, INI_BAD_ENTRY,
                      "expected KEY = VALUE, [NAME] or a comment; a value is one line.");
    ini->value = trim(sign + 1, sign + strlen(sign));
    ini->name = trim(text, sign);
    return INI_ENTRY;
}

enum ini_line ini_next(struct ini *ini)
{
    for (long start = ftell(ini->file); fgets(ini->text, sizeof ini->text, ini->file);
         start = ftell(ini->file)) {
        char *text = ini->text;
        size_t len = strlen(text);
        const char *carriage_return = strchr(text, '\r');
        if (++ini->line == 1 && strncmp(text, BYTE_ORDER_MARK, 3) == 0)
            text += 3;
        if (len + 1 == sizeof ini->text)
            return refuse(ini, INI_UNREADABLE, "the line is longer than 64 KiB.");
        bool has_nul = (long)len != ftell(ini->file) - start;
        if (has_nul || (carriage_return && carriage_return[strspn(carriage_return, "\r\n")]))
            return refuse(ini, INI_UNREADABLE,
                          "this is not UTF-8 text with LF or CRLF line endings.");
        text = skip_blanks(text);
        if (!is_comment_or_nothing(text))
            return *text == '[' ? take_heading(ini, text) : take_entry(ini, text);
    }
    return ferror(ini->file) ? refuse(ini, INI_UNREADABLE, "the file cannot be read further.")
                             : INI_END;
}

bool ini_unquote(struct ini *ini)
{
    char *end = ini->value;
    if (*end == '"' || *end == '\'') {
        end = strchr(++ini->value, *end);
        if (!end || !is_end_of_value(end + 1))
            return false;
    } else {
        while (!is_end_of_value(end))
            end++;
    }
    *end = '\0';
    return true;
}
