/* The methods that take one key. */
#ifndef SHMBLOOM_PYTHON_SINGLE_H
#define SHMBLOOM_PYTHON_SINGLE_H

#include "extension.h"

int single_contains(PyObject *self, PyObject *key);
PyObject *single_check(PyObject *self, PyObject *key);
PyObject *single_add(PyObject *self, PyObject *key);
PyObject *single_remove(PyObject *self, PyObject *key);

#endif
