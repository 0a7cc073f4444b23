#include "cli/following.h"

#include "common/human.h"

#include <stdio.h>

static struct human average(uint64_t total_us, uint64_t count)
{
    struct human clause = {""};
    double ms = count ? (double)total_us / (double)count / 1000 : 0;
    if (count)
        snprintf(clause.text, sizeof clause.text, ", %.*f ms each on average", ms < 10 ? 2 : 0, ms);
    return clause;
}

struct phrase following_lag(const struct shmbloom_follow_info *following)
{
    struct phrase phrase = {"it may lack rows of any age"};
    if (following->lag_ms >= 0)
        snprintf(phrase.text, sizeof phrase.text, "it has every row that was committed %s ago",
                 human_duration((uint64_t)following->lag_ms).text);
    return phrase;
}

struct phrase following_questions(const struct shmbloom_follow_info *following)
{
    struct phrase phrase;
    snprintf(phrase.text, sizeof phrase.text, "%s to the server%s",
             human_many(following->questions, "question").text,
             average(following->question_us, following->questions).text);
    return phrase;
}

struct phrase following_confirmations(const struct shmbloom_follow_info *following)
{
    struct phrase phrase;
    if (following->staleness_ms)
        snprintf(phrase.text, sizeof phrase.text, "no miss waits, and \"absent\" may be %s old",
                 human_duration((uint64_t)following->staleness_ms).text);
    else
        snprintf(phrase.text, sizeof phrase.text, "%s%s; %s said \"unknown\" (the timeout is %s)",
                 human_many(following->confirmations, "confirmation").text,
                 average(following->confirmation_us, following->confirmations).text,
                 human_count(following->confirmation_timeouts).text,
                 human_duration((uint64_t)following->confirm_timeout_ms).text);
    return phrase;
}
