/* The methods that take a batch, and give a byte for each key. */
#ifndef SHMBLOOM_PYTHON_BATCH_H
#define SHMBLOOM_PYTHON_BATCH_H

#include "extension.h"

PyObject *batch_try_check(PyObject *self, PyObject *arguments);
PyObject *batch_add(PyObject *self, PyObject *batch);

/* flags(results) */
PyObject *batch_flags(PyObject *module, PyObject *results);

#endif
