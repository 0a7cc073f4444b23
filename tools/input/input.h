/* The bytes of a source: a file, standard input or a command's output, in UTF-8 if an encoding was
 * named. Each function that fails has said why. */
#ifndef KEYS_INPUT_H
#define KEYS_INPUT_H

#include "common/message.h"
#include "input/batch.h"
#include "input/child.h"

#include <iconv.h>
#include <stdint.h>

/* Less than the longest key, so a line that lies within one read needs no check of its length. */
#define INPUT_READ_BYTES (BATCH_LONGEST_KEY / 8)

struct input_options {
    const char *path; /* NULL or "-" for standard input */
    char *const *command;
    const char *encoding;
    int64_t timeout_ms; /* 0 for none */
    bool has_timeout;   /* it was given, even as 0 */
    bool is_source;     /* so, with no timeout, it must not stay silent for ever */
};

struct input {
    struct input_options options;
    struct shown label; /* for messages */
    int fd;
    struct child child;
    bool is_file; /* a regular one, with a size and times */
    uint64_t size_bytes;
    int64_t modified_ms;
    off_t start;
    uint64_t read_bytes;
    int64_t began_ms;
    int64_t heard_ms; /* when bytes last came */
    iconv_t decoder;
    char *raw; /* read but not yet decoded; NULL if there is no decoder */
    size_t raw_len;
};

enum {
    INPUT_FAILED = -1,
    INPUT_IDLE = -2,        /* nothing has come for a moment */
    INPUT_UNDECODABLE = -3, /* no message yet: the caller knows the line */
};

/* Open a file. A command is not started until input_start(). */
bool input_open(struct input *input, const struct input_options *options);

/* Start the command and the timeout or, for a file, go back to where it was when opened. */
bool input_start(struct input *input);

/* Read up to INPUT_READ_BYTES. Returns how many, or INPUT_*; 0 means that the source has ended
 * and, if it is a command, has succeeded. */
ssize_t input_read(struct input *input, char *to);

/* Whether no one wrote to the file while it was being read. */
bool input_held_still(const struct input *input);

void input_close(struct input *input);

#endif
