/* Signals that ask a command to stop, for work that must clean up first. */
#ifndef COMMON_STOP_H
#define COMMON_STOP_H

#include <signal.h>

/* The signal that has come since stop_catch_signals(), or 0. */
extern volatile sig_atomic_t stop_signal;

/* From now on SIGINT, SIGTERM and SIGHUP set `stop_signal` rather than end the process. */
void stop_catch_signals(void);

/* Of that signal, such as "SIGINT". */
const char *stop_signal_name(void);

#endif
