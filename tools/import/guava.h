/* What Guava's BloomFilter.writeTo() writes. */
#ifndef IMPORT_GUAVA_H
#define IMPORT_GUAVA_H

#include "import/bytes.h"
#include "import/original.h"

bool guava_read(struct original *original, struct bytes *bytes, enum shmbloom_hashing funnel);

#endif
