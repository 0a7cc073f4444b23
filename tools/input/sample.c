#include "input/sample.h"

#include "common/message.h"

#include <stdlib.h>
#include <string.h>

bool sample_is_full(const struct sample *sample)
{
    return sample->count == SAMPLE_LINES || sample->bytes >= SAMPLE_BYTES;
}

bool sample_extend(struct sample *sample, struct lines *lines)
{
    while (lines->at < lines->end && !sample_is_full(sample)) {
        struct line line = lines_next(lines);
        char *copy = malloc(line.full_len);
        if (!copy)
            return complain("out of memory.");
        line.text = memcpy(copy, line.text, line.full_len);
        line.number = sample->count + 1;
        sample->lines[sample->count++] = line;
        sample->bytes += line.full_len;
    }
    return true;
}

void sample_free(struct sample *sample)
{
    while (sample->count)
        free((void *)sample->lines[--sample->count].text);
}
