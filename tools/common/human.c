#include "common/human.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

static __attribute__((format(printf, 1, 2))) struct human format(const char *pattern, ...)
{
    struct human result;
    va_list arguments;
    va_start(arguments, pattern);
    vsnprintf(result.text, sizeof result.text, pattern, arguments);
    va_end(arguments);
    return result;
}

struct human human_count(uint64_t count)
{
    uint64_t unit = 1;
    while (count / unit >= 1000)
        unit *= 1000;
    struct human result = format("%" PRIu64, count / unit);
    while ((unit /= 1000) > 0)
        result = format("%s,%03" PRIu64, result.text, count / unit % 1000);
    return result;
}

struct human human_many(uint64_t count, const char *noun)
{
    return format("%s %s%s", human_count(count).text, noun, count == 1 ? "" : "s");
}

struct human human_bytes(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double size = (double)bytes;
    unsigned unit = 0;
    for (; size >= 999.5; unit++)
        size /= 1024;
    return format("%.3g %s", size, units[unit]);
}

struct human human_rate(double rate)
{
    if (rate > 0 && rate < 1e-6)
        return format("%.2g", rate);
    return format("%.3g%%", rate * 100);
}

struct human human_duration(uint64_t ms)
{
    uint64_t seconds = ms / 1000;
    uint64_t minutes = seconds / 60;
    uint64_t hours = minutes / 60;
    if (seconds == 0)
        return format("%" PRIu64 " ms", ms);
    if (minutes == 0)
        return format("%.3g s", floor((double)ms / 100) / 10);
    if (hours == 0)
        return format("%" PRIu64 " min %" PRIu64 " s", minutes, seconds % 60);
    if (hours < 48)
        return format("%" PRIu64 " h %" PRIu64 " min", hours, minutes % 60);
    return format("%" PRIu64 " days %" PRIu64 " h", hours / 24, hours % 24);
}
