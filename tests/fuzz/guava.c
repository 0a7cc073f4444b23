/* A file of Guava's. Its bytes also serve as a key, under each funnel. */
#include "import/guava.h"
#include "fuzz.h"
#include "original.h"

static bool parse(struct original *original, struct bytes *bytes)
{
    return guava_read(original, bytes, SHMBLOOM_GUAVA_LONG);
}

void target_run(const uint8_t *data, size_t size)
{
    static const uint64_t full = UINT64_MAX;
    fuzz_read_original(data, size, parse);
    for (unsigned hashing = 0; hashing <= SHMBLOOM_GUAVA_INTEGER; hashing++) {
        struct shmbloom_frozen_layer layer = {hashing, 7, 64, 1, &full};
        require(shmbloom_frozen_holds(&layer, data, size) || hashing > SHMBLOOM_GUAVA_STRING);
    }
}

void target_make_seeds(void)
{
    static const char filter[] = "\1\7\0\0\0\2sixteen bytes...";
    static const char key[] = "cl\xc3\xa9-\xe6\x97\xa5-\xf0\x9f\x98\x80";
    fuzz_seed(filter, sizeof filter - 1);
    fuzz_seed(key, sizeof key - 1);
}
