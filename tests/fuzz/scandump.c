/* Replies to BF.SCANDUMP: for each, two bytes of iterator, one of length, and the chunk. */
#include "import/scandump.h"
#include "fuzz.h"
#include "original.h"

void target_run(const uint8_t *data, size_t size)
{
    struct original original = {0};
    struct scandump dump = {&original};
    const char *problem = NULL;
    while (size && !problem && !scandump_is_whole(&dump)) {
        uint16_t iterator;
        uint8_t len;
        fuzz_take(&iterator, sizeof iterator, &data, &size);
        fuzz_take(&len, sizeof len, &data, &size);
        char *chunk = malloc(len ? len : 1);
        require(chunk);
        fuzz_take(chunk, len, &data, &size);
        problem = scandump_take(&dump, iterator, chunk, len);
        free(chunk);
    }
    fuzz_use_original(&original, !problem && scandump_is_whole(&dump));
}

#define NUMBER(byte) byte "\0\0\0\0\0\0\0"
#define RATE "\x7b\x14\xae\x47\xe1\x7a\x74\x3f"
#define LAYER NUMBER("\x08") NUMBER("\x40") NUMBER("\1") RATE RATE "\3\0\0\0" NUMBER("\2") "\0"

void target_make_seeds(void)
{
    static const char seed[] = "\1\0\x7e" NUMBER("\2") "\2\0\0\0\5\0\0\0\2\0\0\0" LAYER LAYER
                                                       "\x09\0\x08zyxwvuts\x0d\0\4zyxw\x11\0\4vuts";
    fuzz_seed(seed, sizeof seed - 1);
}
