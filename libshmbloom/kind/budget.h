/* All the layers of a filter share its error rate. These are their shares of it. */
#ifndef SHMBLOOM_BUDGET_H
#define SHMBLOOM_BUDGET_H

/* 0.9 for the first layer, and 0.015, 0.011, ... or 0.06 in all for those that it grows. The rest
 * covers chance, and the few adds between a layer's filling up and the next one's opening. */
#define FIRST_LAYER_SHARE 0.9
#define SECOND_LAYER_SHARE 0.015
#define TIGHTENING 0.75

/* A counting filter never grows, so its one layer has their shares too. That keeps it within 4.6
 * times the memory of bits at every rate. */
#define COUNTING_SHARE 0.965

/* A full layer is followed by one for this many times its keys. Three layers then hold 13 times the
 * first one's keys, and seven hold 1,093 times. */
#define GROWTH_FACTOR 3

#endif
