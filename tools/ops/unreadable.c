#include "ops/unreadable.h"

#include "common/message.h"

#include <inttypes.h>

size_t unreadable_find(struct shmbloom *filter, const struct batch *batch)
{
    size_t index = 0;
    while (index < batch->count &&
           shmbloom_can_read(filter, batch->keys[index].data, batch->keys[index].len))
        index++;
    return index;
}

bool unreadable_explain(const char *name, const struct batch *batch, size_t index)
{
    struct shown key = shown_bytes(batch->keys[index].data, batch->keys[index].len);
    uint64_t line = batch_line(batch, index);
    char place[sizeof(struct shown) + 48] = "";
    if (line)
        snprintf(place, sizeof place, ", on line %" PRIu64 " of %s", line, batch->label);
    return complain("%s: the filter's key rule cannot read \"%s\"%s.\n%s", name, key.text, place,
                    line && batch->keys_before + index == 0
                        ? "If it is a header, give that name with --column."
                        : "Check where the key came from; shmbloom info shows the rule.");
}
