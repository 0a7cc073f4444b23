/* Measuring a layer from its lines. They are read with pread(), which allocates no page. */
#ifndef SHMBLOOM_SAMPLE_H
#define SHMBLOOM_SAMPLE_H

#include "segment/layer.h"

struct sample {
    struct layer_usage usage;
    double fill; /* the share of bits that are set */
    double rate; /* the chance that it passes a key which was never added */
};

int sample_layer(struct sample *sample, int fd, const struct layer_spec *spec);

#endif
