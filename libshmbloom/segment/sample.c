#include "segment/sample.h"

#include "layout/frozen.h"
#include "os/file.h"

/* Keys fall evenly, so the first lines of a part are a fair sample of it. */
#define SAMPLE_LINES 32768
#define LINES_PER_READ 256

static int sum_part(struct line_sample *sums, int fd, const struct layer_spec *spec, uint64_t part,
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
        for (size_t i = 0; i < step; i++) {
            struct line_sample line = layout_of(spec->layout)->sample(words + i * LINE_WORDS);
            sums->fill += line.fill;
            sums->passing += line.passing;
        }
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
        struct line_sample sums = {0};
        error = sum_part(&sums, fd, spec, part, lines);
        sample->rate *= sums.passing / (double)lines;
        sample->fill += sums.fill / (double)(spec->lines_per_key * lines);
    }
    if (layer_is_frozen(spec)) {
        struct line_sample whole = frozen_sample(spec, lines, sample->fill);
        sample->fill = whole.fill;
        sample->rate = whole.passing;
    }
    return error;
}
