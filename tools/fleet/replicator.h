/* The job that replicates one filter for as long as `serve` runs. fleet.h says how. */
#ifndef FLEET_REPLICATOR_H
#define FLEET_REPLICATOR_H

/* Given a section's options. It makes the filter if it is missing, and ends if that is deleted. */
int replicator_run(const void *options);

#endif
