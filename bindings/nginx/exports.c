/* What load_module looks for. Only Meson compiles this: nginx's own build generates the same. */
#include "ngx_http_shmbloom_module.h"

ngx_module_t *ngx_modules[] = {&ngx_http_shmbloom_module, NULL};
char *ngx_module_names[] = {(char *)"ngx_http_shmbloom_module", NULL};
char *ngx_module_order[] = {NULL};
