#include "notice.h"

#include <stdatomic.h>
#include <sys/mman.h>

#define SLOTS 1024
#define PROBES 16

struct slot {
    _Atomic zend_ulong name_hash; /* 0 while the slot is free */
    _Atomic uint64_t identity;    /* of the filter that last answered under the name */
    _Atomic uint64_t causes;      /* a bit for each error that has been logged */
};

static struct slot private_slots[SLOTS]; /* if there is no shared memory to be had */
static struct slot *slots = private_slots;

void notice_startup(void)
{
    void *shared =
        mmap(NULL, sizeof private_slots, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared != MAP_FAILED)
        slots = shared;
}

void notice_shutdown(void)
{
    if (slots != private_slots)
        munmap(slots, sizeof private_slots);
    slots = private_slots;
}

/* If the table is crowded, two names share a slot. A line of the log may then be missing, which is
 * better than a line for every request. */
static struct slot *slot_of(const char *name)
{
    zend_ulong hash = zend_hash_func(name, strlen(name));
    for (zend_ulong i = 0; i < PROBES; i++) {
        struct slot *slot = &slots[(hash + i * i) % SLOTS];
        zend_ulong holder = atomic_load(&slot->name_hash);
        if (!holder && atomic_compare_exchange_strong(&slot->name_hash, &holder, hash))
            return slot;
        if (holder == hash)
            return slot;
    }
    return &slots[hash % SLOTS];
}

static uint64_t bit_of(int error)
{
    return UINT64_C(1) << (unsigned)-error % 64;
}

void notice_unknown(const char *name, struct shmbloom *filter)
{
    struct slot *slot = slot_of(name);
    int error = shmbloom_status(filter, NULL);
    if (!error || atomic_load(&slot->causes) & bit_of(error))
        return;
    /* Look again first. The filter may be back, and this worker would otherwise take up to a second
     * to notice. */
    error = shmbloom_refresh(filter);
    if (!error || atomic_fetch_or(&slot->causes, bit_of(error)) & bit_of(error))
        return;

    /* Not a PHP warning, which frameworks turn into an exception. */
    struct shmbloom_message remedy = shmbloom_remedy(error, name, SHMBLOOM_SPELL_PHP);
    /* A filter that is behind its database still answers hits, and the error's own text says so. */
    const char *consequence =
        error == SHMBLOOM_E_NOT_FOLLOWING ? "" : ", so checks answer \"unknown\"";
    zend_string *line =
        zend_strpprintf(0, "shmbloom: %s: %s%s.%s%s", name, shmbloom_strerror(error), consequence,
                        *remedy.text ? " " : "", remedy.text);
    php_log_err(ZSTR_VAL(line));
    zend_string_release(line);
}

bool notice_answering(const char *name, struct shmbloom *filter)
{
    struct slot *slot = slot_of(name);
    uint64_t identity;
    if (shmbloom_status(filter, &identity) != 0)
        return false;
    bool is_another = atomic_exchange(&slot->identity, identity) != identity;
    uint64_t recurring = bit_of(SHMBLOOM_E_STALE) | bit_of(SHMBLOOM_E_NOT_FOLLOWING);
    atomic_fetch_and(&slot->causes, is_another ? 0 : ~recurring);
    return true;
}
