#include "admin.h"

#include "error.h"
#include "handle.h"
#include "options.h"

PyObject *admin_create(PyObject *self, PyObject *arguments)
{
    struct handle *handle = handle_of(self);
    PyObject *given;
    int may_exist;
    if (!PyArg_ParseTuple(arguments, "pO!", &may_exist, &PyDict_Type, &given))
        return NULL;
    struct shmbloom_rebuild_options options;
    PyObject *texts = options_read(&options, given, SHMBLOOM_TAKEN_BY_CREATE);
    if (!texts)
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    int error = shmbloom_create(handle->name, &options.filter);
    shmbloom_refresh(handle->writer);
    if (error == -EEXIST && may_exist)
        error = shmbloom_verify_options(handle->writer, &options.filter);
    PyEval_RestoreThread(thread);
    Py_DECREF(texts);
    return error_or_none(handle->name, error);
}

static PyObject *administer(PyObject *self, int (*action)(struct shmbloom *filter))
{
    PyThreadState *thread = PyEval_SaveThread();
    int error = action(handle_of(self)->writer);
    PyEval_RestoreThread(thread);
    return error_or_none(handle_of(self)->name, error);
}

PyObject *admin_clear(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return administer(self, shmbloom_clear);
}

PyObject *admin_disable(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return administer(self, shmbloom_disable);
}

PyObject *admin_enable(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return administer(self, shmbloom_enable);
}

PyObject *admin_drop(PyObject *self, PyObject *Py_UNUSED(unused))
{
    return administer(self, shmbloom_drop);
}

PyObject *admin_report_false_positive(PyObject *self, PyObject *Py_UNUSED(unused))
{
    shmbloom_report_false_positive(handle_of(self)->writer);
    Py_RETURN_NONE;
}

PyObject *admin_add_patience(PyObject *self, PyObject *Py_UNUSED(unused))
{
    int64_t ms = shmbloom_add_patience_ms(handle_of(self)->writer);
    return ms < 0 ? Py_NewRef(Py_None) : PyFloat_FromDouble((double)ms / 1000);
}

PyObject *admin_wait_begin(PyObject *self, PyObject *Py_UNUSED(unused))
{
    struct shmbloom_ticket ticket;
    int error = shmbloom_wait_begin(handle_of(self)->writer, &ticket);
    return error ? error_raise(handle_of(self)->name, error)
                 : PyBytes_FromStringAndSize((const char *)&ticket, sizeof ticket);
}

PyObject *admin_wait_poll(PyObject *self, PyObject *ticket)
{
    struct shmbloom_ticket copy = {0};
    char *bytes;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(ticket, &bytes, &size) != 0)
        return NULL;
    memcpy(&copy, bytes, Py_MIN((size_t)size, sizeof copy));
    int error = shmbloom_wait_poll(handle_of(self)->writer, &copy);
    return error && error != -EBUSY ? error_raise(handle_of(self)->name, error)
                                    : PyBool_FromLong(!error);
}

static PyObject *value_of(const struct shmbloom_field *field)
{
    switch (field->type) {
    case SHMBLOOM_FIELD_FLAG:
        return PyBool_FromLong(field->value.integer);
    case SHMBLOOM_FIELD_INTEGER:
        return PyLong_FromLongLong(field->value.integer);
    case SHMBLOOM_FIELD_REAL:
        return PyFloat_FromDouble(field->value.real);
    case SHMBLOOM_FIELD_TEXT:
        return PyUnicode_DecodeUTF8(field->value.text, (Py_ssize_t)strlen(field->value.text),
                                    "surrogateescape");
    case SHMBLOOM_FIELD_RECORD:
        return PyDict_New();
    case SHMBLOOM_FIELD_LIST:
        return PyList_New(0);
    default:
        Py_RETURN_NONE;
    }
}

static PyObject *tree_of(const struct shmbloom_field *fields, int count)
{
    PyObject *values = PyList_New(0);
    for (int i = 0; i < count && !PyErr_Occurred(); i++) {
        PyObject *value = value_of(&fields[i]);
        if (value && PyList_Append(values, value) == 0 && i > 0) {
            PyObject *parent = PyList_GetItem(values, fields[i].parent);
            if (fields[i].name)
                PyDict_SetItemString(parent, fields[i].name, value);
            else
                PyList_Append(parent, value);
        }
        Py_XDECREF(value);
    }
    PyObject *root = PyErr_Occurred() ? NULL : PySequence_GetItem(values, 0);
    Py_XDECREF(values);
    return root;
}

PyObject *admin_info(PyObject *self, PyObject *Py_UNUSED(unused))
{
    struct handle *handle = handle_of(self);
    struct shmbloom_field *fields;
    shmbloom_refresh(handle->reader);
    handle_settle_for_reading(handle);
    int count = shmbloom_describe(handle->reader, SHMBLOOM_LIST_JSON, &fields, NULL);
    PyObject *tree = count < 0 ? error_raise(handle->name, count) : tree_of(fields, count);
    shmbloom_fields_free(fields);
    return tree;
}

static int append_name(const char *name, void *names)
{
    PyObject *text = PyUnicode_FromString(name);
    bool has_failed = !text || PyList_Append(names, text) != 0;
    Py_XDECREF(text);
    return has_failed;
}

PyObject *admin_names(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    PyObject *names = PyList_New(0);
    int result = names ? shmbloom_list(append_name, names) : 0;
    if (result)
        Py_CLEAR(names);
    return result < 0 ? error_raise("/dev/shm", result) : names;
}
