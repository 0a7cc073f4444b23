/* A Python value as a key. Nothing is coerced: 1.0, None and True would each become the text of
 * some other key than the one that the database holds, and be answered "absent". */
#ifndef SHMBLOOM_PYTHON_KEY_H
#define SHMBLOOM_PYTHON_KEY_H

#include "extension.h"

/* Where a key's bytes are, if they are not in its value. */
struct key_storage {
    PyObject *copy;
    char digits[SHMBLOOM_INT_KEY_BYTES];
};

bool key_read_slowly(PyObject *value, struct shmbloom_key *key, struct key_storage *storage);

/* The key points into the value or the storage. After success, call key_release(). After failure,
 * an exception is set. */
static inline bool key_read(PyObject *value, struct shmbloom_key *key, struct key_storage *storage)
{
    storage->copy = NULL;
    if (PyUnicode_CheckExact(value)) {
        Py_ssize_t len;
        key->data = PyUnicode_AsUTF8AndSize(value, &len);
        if (key->data) {
            key->len = (size_t)len;
            return true;
        }
        PyErr_Clear();
    }
    return key_read_slowly(value, key, storage);
}

static inline void key_release(struct key_storage *storage)
{
    Py_XDECREF(storage->copy);
}

#endif
