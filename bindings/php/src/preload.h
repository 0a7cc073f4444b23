/* The filters of shmbloom.preload. The FPM master opens them, so its workers inherit descriptors
 * that they could not get themselves. The table never changes after startup: threads share it. */
#ifndef SHMBLOOM_PHP_PRELOAD_H
#define SHMBLOOM_PHP_PRELOAD_H

#include "extension.h"

/* Names are separated by commas or spaces. A bad one is a warning; a missing filter is not. */
void preload_startup(const char *names);
void preload_shutdown(void);

/* From name to struct shmbloom. */
HashTable *preload_table(void);

#endif
