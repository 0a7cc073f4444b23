#include "original.h"

#include "fuzz.h"

void fuzz_use_original(struct original *original, bool accepted)
{
    if (accepted) {
        double rate = original_rate(original);
        require(original->count && rate >= 0 && rate <= 1 && original_covers(original, original));
        /* With every bit set, a layer that the library takes for valid holds any key. */
        for (size_t i = 0; i < original->count; i++) {
            const struct shmbloom_frozen_layer *layer = &original->layers[i];
            memset((void *)layer->bytes, 0xff, original_layer_bytes(layer));
            require(shmbloom_frozen_holds(layer, "7", 1));
        }
    }
    original_free(original);
}

void fuzz_read_original(const uint8_t *data, size_t size,
                        bool (*parse)(struct original *original, struct bytes *bytes))
{
    struct input input = {.fd = fuzz_file(data, size), .unpacked_fd = -1};
    struct bytes bytes = {&input};
    struct original original = {0};
    fuzz_begin_messages();
    bool accepted = parse(&original, &bytes);
    fuzz_end_messages(accepted);
    fuzz_use_original(&original, accepted);
    input_close(&input);
}
