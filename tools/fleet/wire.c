#include "fleet/wire.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(struct entry_head) == 128 && sizeof(struct announcement) == 200 &&
                   sizeof(struct record) == 48,
               "the format is fixed");

/* So that a name can be printed anywhere. */
static void make_plain(struct host *host)
{
    host->name[sizeof host->name - 1] = '\0';
    for (char *at = host->name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("._-", *at))
            *at = '_';
}

int wire_entry(struct entry *entry, const void *bytes, size_t len)
{
    if (len < sizeof entry->head || len > sizeof *entry || len % sizeof entry->hashes[0])
        return -1;
    memcpy(entry, bytes, len);
    make_plain(&entry->head.host);
    if (entry->head.version != WIRE_VERSION || !entry->head.sender || !entry->head.nonce)
        return -1;
    return (int)((len - sizeof entry->head) / sizeof entry->hashes[0]);
}

bool wire_announcement(struct announcement *announcement, const void *bytes, size_t len)
{
    if (len != sizeof *announcement)
        return false;
    memcpy(announcement, bytes, len);
    return announcement->version == WIRE_VERSION && announcement->blob.id &&
           announcement->standing.lineage;
}

bool wire_record(struct record *record, const void *bytes, size_t len)
{
    if (len != sizeof *record)
        return false;
    memcpy(record, bytes, len);
    make_plain(&record->host);
    return true;
}

bool wire_lists(const struct evicted *evicted, uint64_t member)
{
    for (size_t i = 0; i < WIRE_MOST_EVICTED; i++)
        if (evicted->members[i] == member)
            return true;
    return false;
}

uint64_t wire_random(void)
{
    uint64_t value;
    arc4random_buf(&value, sizeof value);
    return value | 1;
}
