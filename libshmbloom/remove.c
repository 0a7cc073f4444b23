/* Removing from a counting filter. A remove only ever lowers counts that its key's add raised, so
 * every doubt is settled by doing nothing, and it is never redone: a second attempt could lower a
 * layer that never counted the key. A killed remover leaves counts too high, which is safe. */
#include "probe/counters.h"
#include "view.h"

#include <errno.h>

static int remove_from(const struct view *view, const void *key, size_t len)
{
    if (view->add_error)
        return view->add_error;
    const struct layer *layer = &view->layers[0];
    if (!layer->spec.counting)
        return -EOPNOTSUPP;
    uint64_t hash = hash_key(view->hasher, key, len);
    fault_point("remove.entered");
    if (clock_now_ms() < view->removes_from_ms || !counters_hold(layer, hash))
        return 0;
    counters_lower(layer, hash);
    layer_count_keys(layer, view->writer.stripe, UINT64_MAX);
    return 1;
}

int shmbloom_remove(struct shmbloom *filter, const void *key, size_t len)
{
    if (!filter->writable)
        return -EROFS;
    bool threads = view_has_threads();
    int result = remove_from(view_enter_to_write(filter, threads), key, len);
    view_leave(threads);
    return result;
}
