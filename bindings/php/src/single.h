#ifndef SHMBLOOM_PHP_SINGLE_H
#define SHMBLOOM_PHP_SINGLE_H

void single_startup(void);

#endif
