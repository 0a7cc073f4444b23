/* A run of whole lines, and a parser's place in it. */
#ifndef INPUT_LINES_H
#define INPUT_LINES_H

#include "input/batch.h"
#include "input/scan.h"

/* A parser may read this many bytes before and after a run. */
#define LINES_MARGIN 64

enum endings {
    ENDINGS_TEXT, /* LF, CRLF or CR */
    ENDINGS_LF,
    ENDINGS_NUL,
};

struct line {
    const char *text;
    size_t len;
    size_t full_len; /* with its ending */
    uint64_t number;
};

struct lines {
    enum endings endings;
    const char *text;
    const char *at; /* the next line */
    const char *end;
    /* The offsets in `text`, from `at` on, of each ending and each other byte of the parser's
     * scan_set. The last is followed by one of `end`. */
    const uint32_t *stop;
    uint64_t number; /* of the line before `at` */
};

/* What reads one format. Each function that fails has said why. */
struct parser {
    struct scan_set stops;
    bool (*take)(struct parser *parser, struct lines *lines); /* all of them */
    bool (*finish)(struct parser *parser);                    /* may be NULL */
    void (*free)(struct parser *parser);
};

/* The set of the endings, and of `others` as scan_set_of() takes them. */
struct scan_set lines_stops(enum endings endings, char any, const char *others);

/* Take the next line, which must exist. */
struct line lines_next(struct lines *lines);

/* The length of the whole lines at the start of some text, of which the first `known` bytes have no
 * ending. A CR at the very end is left, since an LF may follow. */
size_t lines_whole_len(enum endings endings, const char *text, size_t known, size_t len);

/* Complain about a line. Returns false. */
bool lines_refuse(const char *label, uint64_t number, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

#endif
