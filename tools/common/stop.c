#include "common/stop.h"

#include <stddef.h>

volatile sig_atomic_t stop_signal;

static void note_signal(int number)
{
    stop_signal = number;
}

void stop_catch_signals(void)
{
    struct sigaction action = {.sa_handler = note_signal};
    struct sigaction hangup;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* not nohup */
        sigaction(SIGHUP, &action, NULL);
}

const char *stop_signal_name(void)
{
    if (stop_signal == SIGINT)
        return "SIGINT";
    return stop_signal == SIGHUP ? "SIGHUP" : "SIGTERM";
}
