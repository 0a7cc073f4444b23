/* Named points at which a test can kill or stop a process. They exist only in the test build. */
#ifndef SHMBLOOM_FAULT_H
#define SHMBLOOM_FAULT_H

#ifdef SHMBLOOM_FAULT_POINTS
void fault_point(const char *point); /* supplied by the tests */
#else
#define fault_point(point) ((void)0)
#endif

#endif
