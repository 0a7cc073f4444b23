#include "endings.h"

#include <ext/standard/html.h>

/* One binary key in 256 ends in a newline by chance. Hardly any is also printable UTF-8. */
static bool is_line_of_text(const zend_string *key)
{
    size_t len = ZSTR_LEN(key) - 1;
    len -= len && ZSTR_VAL(key)[len - 1] == '\r';
    for (size_t at = 0; at < len;) {
        zend_result status;
        unsigned character =
            php_next_utf8_char((const unsigned char *)ZSTR_VAL(key), len, &at, &status);
        if (status != SUCCESS || (character < ' ' && character != '\t'))
            return false;
    }
    return len;
}

void endings_count(struct endings *endings, zval *key)
{
    ZVAL_DEREF(key);
    size_t len = Z_TYPE_P(key) == IS_STRING ? Z_STRLEN_P(key) : 0;
    if (len && Z_STRVAL_P(key)[len - 1] == '\n') {
        endings->ended++;
        endings->has_text = endings->has_text || is_line_of_text(Z_STR_P(key));
    } else if (len || Z_TYPE_P(key) != IS_STRING) {
        endings->others++;
    }
}

bool endings_accept(const struct endings *endings, bool even_one)
{
    /* A file's last line may have no ending. */
    size_t least = even_one && !endings->others ? 1 : 2;
    if (!endings_may_be_lines(endings) || endings->ended < least || !endings->has_text)
        return true;
    zend_argument_value_error(1, "has keys that end in a line ending, so lookups would not match: "
                                 "use file($path, FILE_IGNORE_NEW_LINES | FILE_SKIP_EMPTY_LINES), "
                                 "or rtrim()");
    return false;
}
