/* Logs why a filter answers "unknown": once for each cause, until the filter is made anew.
 * Being behind other hosts or a database comes and goes by itself, so it is logged each time that
 * it begins.
 *
 * What has been logged is kept in memory that the master shares with its workers; otherwise each
 * recycled worker would log it again. Whatever a killed worker leaves there costs a line at most.
 */
#ifndef SHMBLOOM_PHP_NOTICE_H
#define SHMBLOOM_PHP_NOTICE_H

#include "extension.h"

void notice_startup(void);
void notice_shutdown(void);

/* Call this when the filter has answered "unknown"... */
void notice_unknown(const char *name, struct shmbloom *filter);

/* ...and this when it answers for the first time, or again. False if only hits are answered. */
bool notice_answering(const char *name, struct shmbloom *filter);

#endif
