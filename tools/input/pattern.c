#include "input/pattern.h"

#include <string.h>

/* NOLINTBEGIN(misc-no-recursion) */

static bool opens_group(const char *pattern)
{
    return strchr("@?+*", pattern[0]) && pattern[1] == '(';
}

/* What follows one character, class or group. A class may have "]" as its first member. */
static const char *after_item(const char *pattern)
{
    if (*pattern == '[')
        return strchr(pattern + 2 + (pattern[1] == '!'), ']') + 1;
    if (!opens_group(pattern))
        return pattern + 1 + (*pattern == '\\');
    for (pattern += 2; *pattern != ')';)
        pattern = after_item(pattern);
    return pattern + 1;
}

static bool item_takes(const char *item, const char *item_end, char byte)
{
    if (*item != '[')
        return *item == '?' || item_end[-1] == byte;
    bool is_negated = item[1] == '!';
    for (const char *member = item + 1 + is_negated; member < item_end - 1; member++) {
        char least = *member;
        if (member[1] == '-' && member + 2 < item_end - 1)
            member += 2;
        if (byte >= least && byte <= *member)
            return !is_negated;
    }
    return is_negated;
}

static bool matches(const char *pattern, const char *stop, const char *text, const char *end);

static bool any_choice_matches(const char *group, const char *text, const char *end)
{
    for (const char *stop = group + 1; *stop != ')';) {
        const char *choice = ++stop;
        while (*stop != '|' && *stop != ')')
            stop = after_item(stop);
        if (matches(choice, stop, text, end))
            return true;
    }
    return false;
}

/* The group and what follows it. `may_skip` if the group need not match again. */
static bool group_matches(const char *group, bool may_skip, const char *stop, const char *text,
                          const char *end)
{
    const char *rest = after_item(group);
    bool repeats = *group == '+' || *group == '*';
    if (may_skip && matches(rest, stop, text, end))
        return true;
    for (const char *cut = text + repeats; cut <= end; cut++)
        if (any_choice_matches(group, text, cut) &&
            (repeats ? group_matches(group, true, stop, cut, end) : matches(rest, stop, cut, end)))
            return true;
    return false;
}

/* Whether the pattern up to `stop` fits all the text up to `end`. */
static bool matches(const char *pattern, const char *stop, const char *text, const char *end)
{
    while (pattern < stop) {
        if (opens_group(pattern))
            return group_matches(pattern, *pattern == '?' || *pattern == '*', stop, text, end);
        const char *rest = after_item(pattern);
        if (*pattern == '*') {
            while (text < end && !matches(rest, stop, text, end))
                text++;
            return text < end || matches(rest, stop, end, end);
        }
        if (text == end || !item_takes(pattern, rest, *text++))
            return false;
        pattern = rest;
    }
    return text == end;
}

/* NOLINTEND(misc-no-recursion) */

bool pattern_matches(const char *pattern, const char *text)
{
    return matches(pattern, strchr(pattern, '\0'), text, strchr(text, '\0'));
}
