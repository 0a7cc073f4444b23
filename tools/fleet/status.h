/* A replicated filter's fleet, as `info`, `metrics` and `doctor` show it. */
#ifndef FLEET_STATUS_H
#define FLEET_STATUS_H

#include "fleet/ledger.h"

#include <jansson.h>

struct fleet_summary {
    const char *role; /* "member", "joining" or "left" */
    uint32_t members; /* with this host */
    uint32_t silent;
    int64_t lag_ms;  /* it has every add older than this; -1 if there is no such time */
    bool is_serving; /* the ledger is being kept up */
};

struct fleet_summary status_summary(const struct ledger *ledger);
json_t *status_json(const struct ledger *ledger);
void status_print(const struct ledger *ledger);

#endif
