/* Keys on their way from the reader to a command. */
#ifndef KEYS_BATCH_H
#define KEYS_BATCH_H

#include <shmbloom.h>

#define BATCH_KEYS 1024
#ifndef BATCH_LONGEST_KEY /* the fuzzer lowers it, so that its short inputs reach the limits */
#define BATCH_LONGEST_KEY ((size_t)1 << 20)
#endif

/* Other spellings of some of a batch's keys. */
struct aliases {
    size_t count;
    struct shmbloom_key keys[BATCH_KEYS];
    uint16_t index[BATCH_KEYS]; /* of the key in the batch, in rising order */
};

enum {
    ALIAS_PADDED,   /* as typed, for a key whose spaces were trimmed */
    ALIAS_COMPOSED, /* with accents joined to their letters, and plain spaces for no-break ones */
    ALIAS_SORTS,
};

/* A key of text stands for itself and for its aliases. */
struct batch {
    size_t count;
    bool from_lines; /* so no key holds a line ending */
    struct shmbloom_key keys[BATCH_KEYS];
    struct aliases aliases[ALIAS_SORTS];
};

/* Returns false to stop, once it has said why. */
typedef bool batch_handler(void *context, const struct batch *batch);

struct sink {
    batch_handler *handle; /* NULL to discard the keys */
    void *context;
    uint64_t keys;    /* handed over so far */
    bool may_compose; /* the keys are text, and not all ASCII */
    struct batch batch;
};

/* Keys are not copied: flush before their bytes change. All return false if the handler did. */
bool sink_flush(struct sink *sink);
bool sink_put_exact(struct sink *sink, const char *key, size_t len);

/* Put UTF-8 text in both its forms, unless it is blank. */
bool sink_put_text(struct sink *sink, const char *text, size_t len);

/* Without the Unicode spaces, and the byte-order marks of joined files, at either end. */
struct shmbloom_key batch_trim(const char *text, size_t len);

#endif
