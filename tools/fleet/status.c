#include "fleet/status.h"

#include "common/clock.h"
#include "common/human.h"

#include <inttypes.h>

static uint64_t age_ms(int64_t then_ms)
{
    int64_t now_ms = monotonic_now_ms();
    return now_ms > then_ms ? (uint64_t)(now_ms - then_ms) : 0;
}

struct fleet_summary status_summary(const struct ledger *ledger)
{
    struct fleet_summary summary = {
        .role = ledger->has_left           ? "left"
                : ledger->standing.lineage ? "member"
                                           : "joining",
        .members = ledger->member_count + 1,
        .lag_ms = ledger->covered_ms ? (int64_t)age_ms(ledger->covered_ms) : -1,
        .is_serving = (int64_t)age_ms(ledger->written_ms) < ledger->deadline_span_ms,
    };
    for (uint32_t i = 0; i < ledger->member_count; i++)
        summary.silent += ledger_is_silent(ledger, &ledger->members[i]);
    return summary;
}

static json_t *member_json(uint64_t id, const struct host *host, int64_t heard_ms, bool silent)
{
    char text[32];
    snprintf(text, sizeof text, "%016" PRIx64, id);
    return json_pack("{ss ss sf sb}", "host", host->name, "id", text, "heard_seconds_ago",
                     (double)age_ms(heard_ms) / 1000, "silent", silent);
}

json_t *status_json(const struct ledger *ledger)
{
    struct fleet_summary summary = status_summary(ledger);
    json_t *members = json_pack(
        "[o]", member_json(ledger->id, &ledger->host, ledger->written_ms, !summary.is_serving));
    for (const struct member *member = ledger->members;
         member < ledger->members + ledger->member_count; member++)
        json_array_append_new(members, member_json(member->id, &member->host, member->heard_ms,
                                                   ledger_is_silent(ledger, member)));
    return json_pack("{ss so sf so}", "role", summary.role, "lag_seconds",
                     summary.lag_ms < 0 ? json_null() : json_real((double)summary.lag_ms / 1000),
                     "deadline_seconds", (double)ledger->deadline_span_ms / 1000, "members",
                     members);
}

void status_print(const struct ledger *ledger)
{
    struct fleet_summary summary = status_summary(ledger);
    printf("  fleet         %s; this host, %s: %s", human_many(summary.members, "member").text,
           ledger->host.name, summary.role);
    if (summary.lag_ms >= 0)
        printf(", at most %s behind", human_duration((uint64_t)summary.lag_ms).text);
    printf("%s\n", summary.is_serving || ledger->has_left
                       ? ""
                       : "; serve is not running, or cannot reach Redis");
    for (const struct member *member = ledger->members;
         member < ledger->members + ledger->member_count; member++)
        printf("                %s (%016" PRIx64 "): heard %s ago%s\n", member->host.name,
               member->id, human_duration(age_ms(member->heard_ms)).text,
               ledger_is_silent(ledger, member) ? "; silent" : "");
}
