/* Keys that a fleet of 0.1.0 has left in Redis, and that may be in no host's memory. */
#ifndef FLEET_UPGRADE_H
#define FLEET_UPGRADE_H

/* A job, given a struct transfer: add the old snapshot, stream and patches to the filter. */
int upgrade_import(const void *transfer);

#endif
