#include "error.h"

PyObject *error_raise_for_key(const char *name, int error, struct shmbloom_key key)
{
    PyObject *errors = PyImport_ImportModule("shmbloom._errors");
    if (!errors)
        return NULL;
    PyObject *exception =
        PyObject_CallMethod(errors, "error_for", "siy#", name, -error,
                            error == SHMBLOOM_E_BAD_KEY ? key.data : NULL, (Py_ssize_t)key.len);
    if (exception)
        PyErr_SetObject((PyObject *)Py_TYPE(exception), exception);
    Py_XDECREF(exception);
    Py_DECREF(errors);
    return NULL;
}

PyObject *error_raise(const char *name, int error)
{
    return error_raise_for_key(name, error, (struct shmbloom_key){0});
}

PyObject *error_or_none(const char *name, int error)
{
    return error ? error_raise(name, error) : Py_NewRef(Py_None);
}

PyObject *error_explain(PyObject *Py_UNUSED(module), PyObject *code)
{
    int number;
    if (!PyArg_Parse(code, "i", &number))
        return NULL;
    int error = number > 0 ? -number : 0;
    struct shmbloom_message remedy = shmbloom_remedy(error, "{name}", SHMBLOOM_SPELL_C);
    return Py_BuildValue("ss", shmbloom_strerror(error), remedy.text);
}
