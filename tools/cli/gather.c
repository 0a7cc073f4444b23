#include "cli/gather.h"

#include <string.h>

static bool put_arguments(const char *const *keys, struct sink *sink)
{
    for (; *keys; keys++)
        if (!sink_put_exact(sink, *keys, strlen(*keys)))
            return false;
    return sink_flush(sink);
}

bool gather_keys(const struct options *options, struct gather how, struct sink *sink)
{
    if (options->keys[0] && !options->input.path)
        return put_arguments(options->keys, sink);
    struct input input;
    struct input_options from = options->input;
    from.is_source = how.is_source;
    if (!input_open(&input, &from))
        return false;
    struct reader_options reader = options->reader;
    bool ok = !how.rehearsal || !input.is_file || reader_run(&input, &reader, how.rehearsal);
    reader.progress.verb = how.progress_verb;
    ok = ok && put_arguments(options->keys, sink) && reader_run(&input, &reader, sink);
    input_close(&input);
    return ok;
}
