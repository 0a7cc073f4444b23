#include "key.h"

static bool read_bytes(PyObject *bytes, struct shmbloom_key *key)
{
    char *data;
    Py_ssize_t len;
    if (!bytes || PyBytes_AsStringAndSize(bytes, &data, &len) != 0)
        return false;
    *key = (struct shmbloom_key){data, (size_t)len};
    return true;
}

/* Bytes that were decoded with surrogateescape, as file names are, become those bytes again. Any
 * client can send other lone surrogates in JSON, so those must not raise either. */
static PyObject *encode(PyObject *text)
{
    PyObject *bytes = PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape");
    if (bytes || !PyErr_ExceptionMatches(PyExc_UnicodeEncodeError))
        return bytes;
    PyErr_Clear();
    return PyUnicode_AsEncodedString(text, "utf-8", "surrogatepass");
}

static bool read_integer(PyObject *value, struct shmbloom_key *key, struct key_storage *storage)
{
    int overflow;
    long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (!overflow) {
        *key = shmbloom_int_key(number, storage->digits);
        return number != -1 || !PyErr_Occurred();
    }
    PyObject *decimal = PyNumber_ToBase(value, 10);
    storage->copy = decimal ? encode(decimal) : NULL;
    Py_XDECREF(decimal);
    return read_bytes(storage->copy, key);
}

bool key_read_slowly(PyObject *value, struct shmbloom_key *key, struct key_storage *storage)
{
    if (PyLong_CheckExact(value))
        return read_integer(value, key, storage);
    if (PyBytes_CheckExact(value) || PyBytes_Check(value))
        return read_bytes(value, key);
    if (PyUnicode_Check(value)) {
        storage->copy = encode(value);
        return read_bytes(storage->copy, key);
    }
    if (PyIndex_Check(value) && !PyBool_Check(value))
        return read_integer(value, key, storage);
    PyErr_Format(PyExc_TypeError, "a key must be str, bytes or int, not %R", Py_TYPE(value));
    return false;
}
