#include "handle.h"

#include "error.h"

#define OPEN_FLAGS (SHMBLOOM_MAY_BE_MISSING | SHMBLOOM_NO_WAIT)
#define LOG_EVERY_SECONDS 60

PyObject *handle_new(PyTypeObject *type, PyObject *arguments, PyObject *keywords)
{
    static char keyword[] = "name";
    const char *name;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "s:Filter", (char *[]){keyword, NULL},
                                     &name))
        return NULL;
    if (!shmbloom_name_is_valid(name))
        return PyErr_Format(PyExc_ValueError, "a filter's name must be %s", shmbloom_name_rule());
    PyObject *self = PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    struct handle *handle = handle_of(self);
    memcpy(handle->name, name, strlen(name) + 1);
    int error = shmbloom_open(&handle->writer, name, OPEN_FLAGS);
    handle->reader = handle->writer;
    if (!error)
        return self;
    Py_DECREF(self);
    return error_raise(name, error);
}

void handle_dealloc(PyObject *self)
{
    struct handle *handle = handle_of(self);
    PyTypeObject *type = Py_TYPE(self);
    if (handle->reader != handle->writer)
        shmbloom_close(handle->reader);
    shmbloom_close(handle->writer);
    freefunc release = (freefunc)PyType_GetSlot(type, Py_tp_free);
    release(self);
    Py_DECREF(type);
}

PyObject *handle_name(PyObject *self, void *Py_UNUSED(unused))
{
    return PyUnicode_FromString(handle_of(self)->name);
}

bool handle_settle_for_reading(struct handle *handle)
{
    struct shmbloom *reader;
    if (handle->reader != handle->writer || shmbloom_status(handle->writer, NULL) != -EACCES ||
        shmbloom_open(&reader, handle->name, SHMBLOOM_READ_ONLY | OPEN_FLAGS) != 0)
        return false;
    handle->reader = reader;
    return true;
}

PyObject *handle_status(PyObject *self, PyObject *Py_UNUSED(unused))
{
    struct handle *handle = handle_of(self);
    int error = shmbloom_refresh(handle->reader);
    if (handle_settle_for_reading(handle))
        error = shmbloom_status(handle->reader, NULL);
    return PyLong_FromLong(-error);
}

int handle_review(struct handle *handle)
{
    if (handle_settle_for_reading(handle))
        return 1;
    int error = shmbloom_status(handle->reader, NULL);
    if (!error || labs(time(NULL) - handle->logged_at) < LOG_EVERY_SECONDS)
        return 0;
    handle->logged_at = time(NULL);
    PyObject *result = PyObject_CallMethod(&handle->base, "_log_unknown", "i", -error);
    Py_XDECREF(result);
    return result ? 0 : -1;
}
