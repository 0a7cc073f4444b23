#include "single.h"

#include "error.h"
#include "handle.h"
#include "key.h"

/* What an "unknown" or an unconfirmed miss comes to; or -1, with an exception set. */
static __attribute__((cold, noinline)) int settle(struct handle *handle, PyObject *value,
                                                  struct shmbloom_key key, int answer)
{
    while (answer == SHMBLOOM_UNKNOWN) {
        int review = handle_review(handle);
        if (review <= 0)
            return review < 0 ? -1 : answer;
        answer = (int)shmbloom_check(handle->reader, key.data, key.len);
    }
    if (answer != SHMBLOOM_UNCONFIRMED)
        return answer;
    PyObject *confirmed = PyObject_CallMethod(&handle->base, "_confirm", "(O)", value);
    answer = confirmed ? (int)PyLong_AsLong(confirmed) : -1;
    Py_XDECREF(confirmed);
    return answer;
}

static inline int ask(struct handle *handle, PyObject *value)
{
    struct shmbloom_key key;
    struct key_storage storage;
    if (!key_read(value, &key, &storage))
        return -1;
    int answer = (int)shmbloom_check(handle->reader, key.data, key.len);
    if (answer > SHMBLOOM_MAYBE)
        answer = settle(handle, value, key, answer);
    key_release(&storage);
    return answer;
}

int single_contains(PyObject *self, PyObject *key)
{
    int answer = ask(handle_of(self), key);
    return answer < 0 ? -1 : answer != SHMBLOOM_ABSENT;
}

PyObject *single_check(PyObject *self, PyObject *key)
{
    int answer = ask(handle_of(self), key);
    return answer < 0 ? NULL : PyLong_FromLong(answer);
}

static inline PyObject *change(struct handle *handle, PyObject *value,
                               int (*action)(struct shmbloom *, const void *, size_t))
{
    struct shmbloom_key key;
    struct key_storage storage;
    if (!key_read(value, &key, &storage))
        return NULL;
    int result = action(handle->writer, key.data, key.len);
    PyObject *changed =
        result < 0 ? error_raise_for_key(handle->name, result, key) : PyBool_FromLong(result);
    key_release(&storage);
    return changed;
}

PyObject *single_add(PyObject *self, PyObject *key)
{
    PyObject *is_new = change(handle_of(self), key, shmbloom_add);
    if (!is_new || shmbloom_add_patience_ms(handle_of(self)->writer) < 0)
        return is_new;
    PyObject *finished = PyObject_CallMethod(self, "_finish_add", NULL);
    if (!finished)
        Py_CLEAR(is_new);
    Py_XDECREF(finished);
    return is_new;
}

PyObject *single_remove(PyObject *self, PyObject *key)
{
    return change(handle_of(self), key, shmbloom_remove);
}
