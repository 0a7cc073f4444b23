/* The choice of instruction set. */
#include "handle/probe.h"

#include <stdlib.h>
#include <string.h>

#define PROBE_TABLE(set)                                                                      \
    {                                                                                         \
        probe_check_##set, probe_check_followed_##set, probe_check_layers_##set,              \
            probe_check_layer_##set, probe_check_line_##set, probe_check_followed_line_##set, \
            probe_check_many_##set, probe_add_##set, probe_add_many_##set, probe_apply_##set, \
            probe_insert_##set, probe_hash_many_##set, probe_fill_##set, #set                 \
    }

/* Each needs all that the one before it needs. */
static const struct probe probes[] = {
    PROBE_TABLE(portable),
#ifdef __x86_64__
    PROBE_TABLE(avx2),
    PROBE_TABLE(avx512),
#endif
};

static size_t supported_count(void)
{
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
        __builtin_cpu_supports("bmi2"))
        return __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") ? 3 : 2;
#endif
    return 1;
}

const struct probe *probe_best(void)
{
    size_t count = supported_count();
    const char *asked = secure_getenv("SHMBLOOM_PROBE");
    for (size_t i = 0; asked && i < count; i++)
        if (strcmp(asked, probes[i].name) == 0)
            return &probes[i];
    return &probes[count - 1];
}

const char *shmbloom_probe_name(void)
{
    return probe_best()->name;
}
