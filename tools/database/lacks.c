#include "database/lacks.h"

#include <stdarg.h>
#include <stdio.h>

void lack_report(struct lack_reader reader, const char *remedy, const char *lack, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, lack);
    vsnprintf(text, sizeof text, lack, arguments);
    va_end(arguments);
    reader.report(reader.context, text, remedy);
}

static void refuse(void *context, const char *lack, const char *remedy)
{
    struct refusal *refusal = context;
    if (!refusal->is_refused)
        problem_set(refusal->problem, true, "%s%s%s", lack, *remedy ? "\n" : "", remedy);
    refusal->is_refused = true;
}

struct lack_reader refusal_reader(struct refusal *refusal)
{
    return (struct lack_reader){refuse, refusal};
}
