/* Counts, sizes, rates, durations and times. What is accepted is in range, means the same when it
 * is written plainly, and is refused with anything after it. */
#include "common/message.h"
#include "common/parse.h"
#include "fuzz.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>

#define NOW_MS INT64_C(1800000000000)
#define MOST UINT64_C(1000000000000000000)
#define CENTURY_MS INT64_C(3200000000000)

static char plain[64];
#define PLAIN(...) (snprintf(plain, sizeof plain, __VA_ARGS__), plain)

static bool try_amount(bool (*parse)(const char *text, uint64_t *amount), const char *text)
{
    uint64_t amount;
    uint64_t again;
    if (!parse(text, &amount))
        return false;
    require(amount <= MOST && parse(PLAIN("%" PRIu64, amount), &again) && again == amount);
    return true;
}

static bool try_share(bool (*parse)(const char *text, double *share), const char *text)
{
    double share;
    double again;
    if (!parse(text, &share))
        return false;
    require(isfinite(share) && share >= 0 && parse(PLAIN("%.17g", share), &again) &&
            again == share);
    return true;
}

static bool try_duration(const char *text, int64_t bare_unit_ms)
{
    int64_t ms;
    int64_t again;
    if (!parse_duration(text, bare_unit_ms, &ms))
        return false;
    require(ms >= 0 && ms <= CENTURY_MS);
    require(parse_duration(PLAIN("%" PRId64 "ms", ms), 0, &again) && again == ms);
    return true;
}

static bool try_time(const char *text)
{
    int64_t ms;
    int64_t again;
    struct tm fields;
    if (!parse_time(text, NOW_MS, &ms))
        return false;
    require(ms >= NOW_MS - CENTURY_MS && gmtime_r(&(time_t){ms / 1000}, &fields));
    strftime(plain, sizeof plain, "%Y-%m-%dT%H:%M:%SZ", &fields);
    if (fields.tm_year >= 1971 - 1900 && fields.tm_year <= 9999 - 1900)
        require(parse_time(plain, NOW_MS, &again) && again == ms / 1000 * 1000);
    return true;
}

static bool try_unsigned(const char *text, int base)
{
    uint64_t value;
    uint64_t again;
    if (!parse_unsigned(text, base, &value))
        return false;
    require(!strpbrk(text, "+- \t\n"));
    require(parse_unsigned(PLAIN("0x%" PRIx64, value), 10, &again) && again == value);
    return true;
}

static int count_readings(const char *text)
{
    bool on;
    return try_amount(parse_count, text) + try_amount(parse_bytes, text) +
           try_share(parse_rate, text) + try_share(parse_percent, text) + try_duration(text, 0) +
           try_duration(text, 1000) + try_time(text) + try_unsigned(text, 8) +
           try_unsigned(text, 10) + parse_switch(text, &on);
}

void target_run(const uint8_t *data, size_t size)
{
    struct shown quoted = shown_bytes((const char *)data, size);
    fuzz_require_plain(quoted.text, strlen(quoted.text));
    require(!strchr(quoted.text, '\n'));

    char *text = strndup((const char *)data, size);
    char *longer;
    require(text && asprintf(&longer, "%s!", text) > 0);
    count_readings(text);
    require(count_readings(longer) == 0);
    free(longer);
    free(text);
}

void target_make_seeds(void)
{
    static const char *const seeds[] = {
        "10_000_000",
        "2.5k",
        "1e7",
        "1.5GiB",
        "100MB",
        "0.1%",
        "1h30min500ms",
        "7d ago",
        "@1801382400.5",
        "2027-01-31T08:00:00.25+01:00",
        "2026-10-25 02:30",
        "2027-01-31 08:00 UTC",
        "0xfeed",
        "0640",
        "true",
    };
    for (size_t i = 0; i < COUNT_OF(seeds); i++) {
        require(count_readings(seeds[i]) > 0);
        fuzz_seed(seeds[i], strlen(seeds[i]));
    }
}
