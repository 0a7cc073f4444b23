#include "sample.h"

#include "file.h"

/* Keys fall evenly, so the first lines of a part are a fair sample of it. */
#define SAMPLE_LINES 32768
#define LINES_PER_READ 64
#define PAIRS 4

struct sums {
    double set_bits;
    double passing; /* over lines, the chance that a stranger passes */
};

static int counters_in_use(uint64_t word)
{
    word |= word >> 2;
    return __builtin_popcountll((word | word >> 1) & UINT64_C(0x1111111111111111));
}

/* Of the 32 bits or counters in one half of one word of a pair; see line.h and counters.h. */
static int set_in_half(const uint64_t *line, bool counting, unsigned pair, unsigned word,
                       unsigned half)
{
    if (!counting)
        return __builtin_popcount((uint32_t)(line[pair + PAIRS * word] >> 32 * half));
    const uint64_t *counters = line + pair * LINE_WORDS + word * 4 + half * 2;
    return counters_in_use(counters[0]) + counters_in_use(counters[1]);
}

static void sum_line(struct sums *sums, const uint64_t *line, bool counting)
{
    double chance = 1;
    for (unsigned pair = 0; pair < PAIRS; pair++) {
        int ways = 0;
        for (unsigned word = 0; word < 2; word++) {
            int low = set_in_half(line, counting, pair, word, 0);
            int high = set_in_half(line, counting, pair, word, 1);
            ways += low * high;
            sums->set_bits += low + high;
        }
        chance *= ways / (2.0 * 32 * 32);
    }
    sums->passing += chance;
}

static int sum_part(struct sums *sums, int fd, const struct layer_spec *spec, uint64_t part,
                    uint64_t lines)
{
    uint64_t words[LINES_PER_READ * PAIRS * LINE_WORDS];
    uint64_t line_bytes = format_line_bytes(spec);
    uint64_t offset =
        spec->offset + sizeof(struct layer_head) + part * spec->part_lines * line_bytes;
    for (uint64_t done = 0; done < lines; done += LINES_PER_READ) {
        size_t step = lines - done < LINES_PER_READ ? lines - done : LINES_PER_READ;
        int error = file_read(fd, words, step * line_bytes, offset + done * line_bytes);
        if (error)
            return error;
        for (size_t i = 0; i < step; i++)
            sum_line(sums, words + i * line_bytes / sizeof *words, spec->counting);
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
        sample->fill += sums.set_bits / (double)(spec->lines_per_key * lines * LINE_BYTES * 8);
    }
    return error;
}
