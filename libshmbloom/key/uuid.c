#include "key/uuid.h"

#define DIGITS (2 * (size_t)UUID_BYTES)
#define IS_DIGIT 16

/* A table, since a branch on digit or letter would be mispredicted at every other character. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a designator cannot have them */
#define DIGIT(character, value) [character] = IS_DIGIT | (value)
#define LETTER(upper, value) DIGIT(upper, value), DIGIT((upper) - 'A' + 'a', value)
static const uint8_t values[256] = {
    DIGIT('0', 0),   DIGIT('1', 1),   DIGIT('2', 2),   DIGIT('3', 3),
    DIGIT('4', 4),   DIGIT('5', 5),   DIGIT('6', 6),   DIGIT('7', 7),
    DIGIT('8', 8),   DIGIT('9', 9),   LETTER('A', 10), LETTER('B', 11),
    LETTER('C', 12), LETTER('D', 13), LETTER('E', 14), LETTER('F', 15),
};

bool uuid_read(struct shmbloom_key key, uint8_t uuid[UUID_BYTES])
{
    const uint8_t *text = key.data;
    if (key.len < DIGITS)
        return false;
    bool has_braces = text[0] == '{' && text[key.len - 1] == '}';
    uint8_t digits[DIGITS];
    size_t count = 0;
    for (size_t at = has_braces; at < key.len - has_braces; at++) {
        if (text[at] == '-')
            continue;
        if (!values[text[at]] || count == DIGITS)
            return false;
        digits[count++] = values[text[at]];
    }
    if (count != DIGITS)
        return false;
    for (size_t i = 0; i < UUID_BYTES; i++)
        uuid[i] = (uint8_t)(digits[2 * i] << 4 | digits[2 * i + 1] % IS_DIGIT);
    return true;
}
