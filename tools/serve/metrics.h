/* The state of every filter of the host, as Prometheus text. */
#ifndef SERVE_METRICS_H
#define SERVE_METRICS_H

#include <stdbool.h>
#include <stdio.h>

/* False once it has said why the filters cannot be listed. */
bool metrics_print(FILE *out);

#endif
