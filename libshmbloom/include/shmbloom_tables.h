/**
 * For authors of bindings and tools: the options, the fields of `info`, and the remedies for
 * errors, as tables. A client that reads them needs no copy of a struct, a limit or a message, and
 * gains each new option and field with the library.
 *
 * Everything here may be called from any thread.
 */
#ifndef SHMBLOOM_TABLES_H
#define SHMBLOOM_TABLES_H

#include "shmbloom.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/** The nginx module counts its answers for the filter NAME in the file of this prefix and NAME: a
 *  uint64_t for each enum shmbloom_answer. */
#define SHMBLOOM_NGINX_COUNTS_PREFIX "/dev/shm/shmbloom-nginx."

/** Whose names to use: for a window's length, window_ms, --window or windowSeconds. */
enum shmbloom_spelling {
    SHMBLOOM_SPELL_C = 0, /**< The members of the structs. Lua uses these too. */
    SHMBLOOM_SPELL_TOOL = 1,
    SHMBLOOM_SPELL_PHP = 2,
};

struct shmbloom_message {
    char text[512]; /**< Empty if there is nothing to say. */
};

/** The value's type says which member counts. */
struct shmbloom_value {
    int64_t integer;
    double real;
    const char *text;
};

/* ---- Options -------------------------------------------------------------------------------- */

enum shmbloom_option_type {
    SHMBLOOM_OPTION_FLAG,     /**< `integer`: 0 or 1. */
    SHMBLOOM_OPTION_COUNT,    /**< `integer` */
    SHMBLOOM_OPTION_BYTES,    /**< `integer`; INT64_MAX for no limit. */
    SHMBLOOM_OPTION_MODE,     /**< `integer`: permission bits. */
    SHMBLOOM_OPTION_SEED,     /**< `integer`: any 64 bits. */
    SHMBLOOM_OPTION_RATE,     /**< `real`: a share of 1. */
    SHMBLOOM_OPTION_PERCENT,  /**< `real` */
    SHMBLOOM_OPTION_DURATION, /**< `real`: milliseconds. */
    SHMBLOOM_OPTION_TIME,     /**< `real`: milliseconds since 1970, in the past. */
    SHMBLOOM_OPTION_ACCOUNT,  /**< `text`: a name or a number. It must outlive the options. */
    SHMBLOOM_OPTION_CHOICE,   /**< `text`: one of the option's choices. */
    SHMBLOOM_OPTION_TEXT,     /**< `text`. It must outlive the options. */
};

enum shmbloom_option_group {
    SHMBLOOM_GROUP_SIZE = 1,     /**< Taken by plan, create and rebuild. */
    SHMBLOOM_GROUP_WINDOW = 2,   /**< By plan and create. */
    SHMBLOOM_GROUP_CREATION = 4, /**< By create, rebuild and restore. */
    SHMBLOOM_GROUP_SWAP = 8,     /**< By rebuild and restore. */
    SHMBLOOM_GROUP_SOURCE = 16,  /**< By rebuild. */
    /** Besides its group: the option decides where a key's bits go, or how many there are. */
    SHMBLOOM_GROUP_SHAPE = 32,

    SHMBLOOM_TAKEN_BY_CREATE = 1 | 2 | 4,
    SHMBLOOM_TAKEN_BY_REBUILD = 1 | 4 | 8 | 16,
};

/** Only the library makes these. A later release may add members at the end. */
struct shmbloom_option {
    const char *names[3]; /**< By enum shmbloom_spelling; NULL where that client lacks it. */
    enum shmbloom_option_type type;
    unsigned groups;
    const char *placeholder; /**< For --help, such as "KEYS". NULL for a flag or a choice. */
    const char *help;
    char letter;                /**< The tool's short option, or 0. */
    const char *const *choices; /**< By the value that is stored. Some may be NULL. */
    size_t choice_count;
};

/** @return the option at this index, or NULL past the last. */
const struct shmbloom_option *shmbloom_option_at(size_t index);

/** @return the option of this name in one of these groups, or NULL. */
const struct shmbloom_option *shmbloom_option_find(enum shmbloom_spelling spelling,
                                                   const char *name, unsigned groups);

/** What the option accepts, as a phrase such as "a whole number from 1 to 12". */
struct shmbloom_message shmbloom_option_limits(const struct shmbloom_option *option);

/** sizeof(struct shmbloom_rebuild_options), which starts with a struct shmbloom_options. */
size_t shmbloom_options_size(void);

/**
 * Store a value. A zero is a real zero here, and not the default.
 * @param value NULL to take back an earlier value.
 * @return 0, or with nothing changed: -EINVAL if the value is outside the option's limits, or
 *         SHMBLOOM_E_CONFLICT if another spelling of the option has made another choice.
 */
int shmbloom_option_set(struct shmbloom_rebuild_options *options,
                        const struct shmbloom_option *option, const struct shmbloom_value *value);

/** Once all are set: why the options do not go together, with no full stop; or an empty text. */
struct shmbloom_message shmbloom_options_conflict(const struct shmbloom_rebuild_options *options,
                                                  enum shmbloom_spelling spelling);

/* ---- Describing a filter -------------------------------------------------------------------- */

enum shmbloom_listing {
    /** The members of struct shmbloom_info, under their names and in their units; and those of
     *  struct shmbloom_follow_info in the record `following`. */
    SHMBLOOM_LIST_MEMBERS = 0,
    /** As `shmbloom info --json`, without `name` and `fleet`. */
    SHMBLOOM_LIST_JSON = 1,
    /** Numbers for Prometheus: the same names in the same order for every filter. */
    SHMBLOOM_LIST_METRICS = 2,
};

enum shmbloom_field_type {
    SHMBLOOM_FIELD_NULL,
    SHMBLOOM_FIELD_FLAG,    /**< In `integer`, and in `real` too. */
    SHMBLOOM_FIELD_INTEGER, /**< In `integer`, which stops at INT64_MAX, and in `real` too. */
    SHMBLOOM_FIELD_REAL,
    SHMBLOOM_FIELD_TEXT, /**< It may be part of a key, and so need not be UTF-8. */
    SHMBLOOM_FIELD_RECORD,
    SHMBLOOM_FIELD_LIST,
};

struct shmbloom_field {
    const char *name; /**< NULL for an item of a list. */
    const char *help; /**< For a metric; otherwise NULL. */
    uint32_t parent;  /**< The index of the record or list that holds it, which comes before it. */
    enum shmbloom_field_type type;
    struct shmbloom_value value;
};

/**
 * shmbloom_info() as a tree. The first field is the record that holds the rest.
 * @param fields Receives an array for shmbloom_fields_free(), or NULL after an error.
 * @param info   NULL, or receives what the fields were made from.
 * @return the number of fields, -EINVAL, -ENOMEM, or an error of shmbloom_open().
 */
int shmbloom_describe(struct shmbloom *filter, enum shmbloom_listing listing,
                      struct shmbloom_field **fields, struct shmbloom_info *info);

/** NULL is allowed. */
void shmbloom_fields_free(struct shmbloom_field *fields);

/* ---- Messages ------------------------------------------------------------------------------- */

/** What to do about an error of the filter `name`, in whole sentences; or an empty text. */
struct shmbloom_message shmbloom_remedy(int error, const char *name,
                                        enum shmbloom_spelling spelling);

/** What shmbloom_name_is_valid() accepts, as a static phrase. */
const char *shmbloom_name_rule(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
