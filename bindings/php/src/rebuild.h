#ifndef SHMBLOOM_PHP_REBUILD_H
#define SHMBLOOM_PHP_REBUILD_H

void rebuild_startup(int module_number);

#endif
