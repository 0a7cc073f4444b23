/* Include this first. The extension keeps to the stable ABI, and has no global state. */
#ifndef SHMBLOOM_PYTHON_EXTENSION_H
#define SHMBLOOM_PYTHON_EXTENSION_H

#define Py_LIMITED_API 0x030B0000 /* the first with the buffer protocol */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <errno.h>
#include <shmbloom_tables.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#endif
