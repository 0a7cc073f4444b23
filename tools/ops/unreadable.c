#include "ops/unreadable.h"

#include "common/human.h"
#include "common/message.h"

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
    uint64_t number = batch->keys_before + index + 1;
    return complain(
        "%s: the filter's key rule cannot read \"%s\", which is key %s of the input.\n%s", name,
        shown_bytes(batch->keys[index].data, batch->keys[index].len).text, human_count(number).text,
        number == 1 ? "If it is a header, give that name with --column."
                    : "Check where the key came from; shmbloom info shows the rule.");
}
