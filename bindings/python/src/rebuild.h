#ifndef SHMBLOOM_PYTHON_REBUILD_H
#define SHMBLOOM_PYTHON_REBUILD_H

#include "extension.h"

PyObject *rebuild_from_batches(PyObject *self, PyObject *arguments);

#endif
