/* Reading a client's requests: arrays of bulk strings, or inline lines of words. Nothing is
 * allocated for a length that a client only claims. */
#ifndef LISTEN_REQUEST_H
#define LISTEN_REQUEST_H

#include <shmbloom.h>

/* How far a request has been read, so that one which comes in pieces is read only once. Start each
 * request with zeros. */
struct request_scan {
    size_t bytes;        /* that are known to be sound; in the end, the request's length */
    size_t count;        /* of its arguments; 0 for an empty request, which is to be ignored */
    size_t missing;      /* arguments */
    const char *problem; /* with REQUEST_BAD */
};

enum request_state {
    REQUEST_PARTIAL,
    REQUEST_WHOLE,
    REQUEST_BAD,
    REQUEST_TOO_LARGE,
};

/* `data` is all that has come of the request, and may go on past its end. */
enum request_state request_scan(struct request_scan *scan, const char *data, size_t len,
                                size_t most_bytes);

/* Point `arguments` at those of a whole request. */
void request_split(const struct request_scan *scan, const char *data,
                   struct shmbloom_key *arguments);

/* Find the requests that follow a whole one and differ from it only in their last argument. Put
 * those arguments after `last`, which is its own, and add their bytes to the scan's.
 * Returns how many there were, at most `room`. */
size_t request_find_repeats(struct request_scan *scan, const char *data, size_t len,
                            struct shmbloom_key *last, size_t room);

/* Whether the argument is this word, in either case. */
bool argument_is(struct shmbloom_key argument, const char *word);

/* A decimal integer as Redis reads it: no plus, blank or leading zero. */
bool argument_to_integer(struct shmbloom_key argument, int64_t *value);

bool argument_to_double(struct shmbloom_key argument, double *value);

#endif
