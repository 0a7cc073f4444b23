/* Measuring a layer from its bits. It is read with pread(), which faults no punched page back in.
 */
#ifndef SHMBLOOM_SAMPLE_H
#define SHMBLOOM_SAMPLE_H

#include "segment/layer.h"

struct sample {
    struct layer_usage usage;
    double fill; /* the share of bits that are set */
    double rate; /* the chance that a stranger passes */
};

int sample_layer(struct sample *sample, int fd, const struct layer_spec *spec);

#endif
