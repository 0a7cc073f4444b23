/* Rebuilding a followed filter, which only its follower may do. */
#ifndef OPS_REQUEST_SCAN_H
#define OPS_REQUEST_SCAN_H

#include "options/options.h"

/* Ask the follower for a scan, wait for it, and print the outcome. */
bool ops_request_scan(const struct options *options);

#endif
