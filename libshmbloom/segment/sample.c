#include "segment/sample.h"

#include "os/file.h"

/* Keys fall evenly, so the first lines of a part are a fair sample of it. */
#define SAMPLE_LINES 32768
#define LINES_PER_READ 256
#define PAIRS 4

struct sums {
    double fill;    /* over lines, the share of bits or counters in use */
    double passing; /* over lines, the chance that a stranger passes */
};

static int counters_in_use(uint64_t word)
{
    word |= word >> 2;
    return __builtin_popcountll((word | word >> 1) & UINT64_C(0x1111111111111111));
}

/* counters.h has the layout. */
static void sum_counters(struct sums *sums, const uint64_t *line)
{
    double chance = 1;
    for (unsigned word = 0; word < LINE_WORDS; word++) {
        double in_use = counters_in_use(line[word]) / 16.0;
        chance *= in_use;
        sums->fill += in_use / LINE_WORDS;
    }
    sums->passing += chance;
}

/* line.h has the layout. */
static void sum_bits(struct sums *sums, const uint64_t *line)
{
    double chance = 1;
    for (unsigned pair = 0; pair < PAIRS; pair++) {
        int ways = 0;
        for (unsigned word = pair; word < LINE_WORDS; word += PAIRS) {
            int low = __builtin_popcount((uint32_t)line[word]);
            int high = __builtin_popcount((uint32_t)(line[word] >> 32));
            ways += low * high;
            sums->fill += (low + high) / (8.0 * LINE_BYTES);
        }
        chance *= ways / (2.0 * 32 * 32);
    }
    sums->passing += chance;
}

static int sum_part(struct sums *sums, int fd, const struct layer_spec *spec, uint64_t part,
                    uint64_t lines)
{
    uint64_t words[LINES_PER_READ * LINE_WORDS];
    uint64_t offset =
        spec->offset + sizeof(struct layer_head) + part * spec->part_lines * LINE_BYTES;
    for (uint64_t done = 0; done < lines; done += LINES_PER_READ) {
        size_t step = lines - done < LINES_PER_READ ? lines - done : LINES_PER_READ;
        int error = file_read(fd, words, step * LINE_BYTES, offset + done * LINE_BYTES);
        if (error)
            return error;
        for (size_t i = 0; i < step; i++)
            (spec->counting ? sum_counters : sum_bits)(sums, words + i * LINE_WORDS);
    }
    return 0;
}

int sample_layer(struct sample *sample, int fd, const struct layer_spec *spec)
{
    struct layer_head head;
    int error = file_read(fd, &head, sizeof head, spec->offset);
    if (error)
        return error;
    *sample = (struct sample){.usage = layer_usage(&head), .rate = 1};
    uint64_t lines = spec->part_lines < SAMPLE_LINES ? spec->part_lines : SAMPLE_LINES;
    for (uint64_t part = 0; !error && part < spec->lines_per_key; part++) {
        struct sums sums = {0};
        error = sum_part(&sums, fd, spec, part, lines);
        sample->rate *= sums.passing / (double)lines;
        sample->fill += sums.fill / (double)(spec->lines_per_key * lines);
    }
    return error;
}
