#include "options.h"

static bool is_in_seconds(const struct shmbloom_option *option)
{
    return option->type == SHMBLOOM_OPTION_DURATION || option->type == SHMBLOOM_OPTION_TIME;
}

static Py_ssize_t name_length(const struct shmbloom_option *option)
{
    return (Py_ssize_t)(strlen(option->names[SHMBLOOM_SPELL_C]) -
                        (is_in_seconds(option) ? strlen("_ms") : 0));
}

static const struct shmbloom_option *find(PyObject *keyword, unsigned groups)
{
    Py_ssize_t len;
    const char *name = PyUnicode_AsUTF8AndSize(keyword, &len);
    const struct shmbloom_option *option;
    for (size_t i = 0; name && (option = shmbloom_option_at(i)); i++)
        if ((option->groups & groups) && option->names[SHMBLOOM_SPELL_C] &&
            name_length(option) == len &&
            memcmp(option->names[SHMBLOOM_SPELL_C], name, (size_t)len) == 0)
            return option;
    if (name)
        PyErr_Format(PyExc_TypeError, "unexpected keyword argument %R", keyword);
    return NULL;
}

PyObject *options_respell(PyObject *Py_UNUSED(module), PyObject *message)
{
    const struct shmbloom_option *option;
    Py_INCREF(message);
    for (size_t i = 0; message && (option = shmbloom_option_at(i)); i++) {
        const char *name = option->names[SHMBLOOM_SPELL_C];
        if (!name || !is_in_seconds(option))
            continue;
        PyObject *before = message;
        message = PyObject_CallMethod(before, "replace", "ss#", name, name, name_length(option));
        Py_DECREF(before);
    }
    return message;
}

/* A datetime without a zone may be UTC or local time. The wrong guess could date a source hours too
 * late, and the rebuild would then drop the adds of those hours. */
static PyObject *timestamp_of(PyObject *moment)
{
    PyObject *offset = PyObject_CallMethod(moment, "utcoffset", NULL);
    if (offset == Py_None)
        PyErr_SetString(PyExc_ValueError, "the datetime has no time zone");
    Py_XDECREF(offset);
    return PyErr_Occurred() ? NULL : PyObject_CallMethod(moment, "timestamp", NULL);
}

static double milliseconds_of(PyObject *given, enum shmbloom_option_type type)
{
    PyObject *seconds;
    if (type == SHMBLOOM_OPTION_DURATION && PyObject_HasAttrString(given, "total_seconds"))
        seconds = PyObject_CallMethod(given, "total_seconds", NULL);
    else if (type == SHMBLOOM_OPTION_TIME && PyObject_HasAttrString(given, "timestamp"))
        seconds = timestamp_of(given);
    else
        seconds = Py_NewRef(given);
    double ms = seconds ? PyFloat_AsDouble(seconds) * 1000 : 0;
    Py_XDECREF(seconds);
    return ms;
}

static const char *text_of(PyObject *given, enum shmbloom_option_type type, PyObject *texts)
{
    bool is_number = type == SHMBLOOM_OPTION_ACCOUNT && PyLong_Check(given);
    PyObject *text = is_number ? PyNumber_ToBase(given, 10) : Py_NewRef(given);
    PyObject *bytes = NULL;
    bool is_kept = text && PyUnicode_FSConverter(text, &bytes) && PyList_Append(texts, bytes) == 0;
    const char *kept = is_kept ? PyBytes_AsString(bytes) : NULL;
    Py_XDECREF(text);
    Py_XDECREF(bytes);
    return kept;
}

/* False, perhaps with an exception set, if the value is not of the option's type. */
static bool read_value(PyObject *given, enum shmbloom_option_type type,
                       struct shmbloom_value *value, PyObject *texts)
{
    if (PyBool_Check(given) != (type == SHMBLOOM_OPTION_FLAG))
        return false;
    switch (type) {
    case SHMBLOOM_OPTION_RATE:
    case SHMBLOOM_OPTION_PERCENT:
        value->real = PyFloat_AsDouble(given);
        break;
    case SHMBLOOM_OPTION_DURATION:
    case SHMBLOOM_OPTION_TIME:
        value->real = milliseconds_of(given, type);
        break;
    case SHMBLOOM_OPTION_ACCOUNT:
    case SHMBLOOM_OPTION_CHOICE:
    case SHMBLOOM_OPTION_TEXT:
        value->text = text_of(given, type, texts);
        break;
    case SHMBLOOM_OPTION_SEED:
        value->integer = (int64_t)PyLong_AsUnsignedLongLong(given);
        break;
    default:
        value->integer = PyLong_AsLongLong(given);
    }
    return !PyErr_Occurred();
}

static bool set(struct shmbloom_rebuild_options *options, unsigned groups, PyObject *keyword,
                PyObject *given, PyObject *texts)
{
    const struct shmbloom_option *option = find(keyword, groups);
    if (!option || given == Py_None)
        return option;
    struct shmbloom_value value = {0};
    PyObject *refusal = PyExc_ValueError;
    if (read_value(given, option->type, &value, texts)) {
        if (shmbloom_option_set(options, option, &value) == 0)
            return true;
    } else if (!PyErr_Occurred() || PyErr_ExceptionMatches(PyExc_TypeError)) {
        refusal = PyExc_TypeError;
    } else if (!PyErr_ExceptionMatches(PyExc_ValueError) &&
               !PyErr_ExceptionMatches(PyExc_OverflowError)) {
        return false;
    }
    const char *form = "";
    if (is_in_seconds(option))
        form = option->type == SHMBLOOM_OPTION_TIME ? ", as Unix time or a datetime with a zone"
                                                    : ", as seconds or a timedelta";
    PyErr_Clear();
    PyErr_Format(refusal, "%U must be %s%s, not %R", keyword, shmbloom_option_limits(option).text,
                 form, given);
    return false;
}

static bool go_together(const struct shmbloom_rebuild_options *options)
{
    struct shmbloom_message conflict = shmbloom_options_conflict(options, SHMBLOOM_SPELL_C);
    if (!*conflict.text)
        return true;
    PyObject *in_c = PyUnicode_FromString(conflict.text);
    PyObject *message = in_c ? options_respell(NULL, in_c) : NULL;
    if (message)
        PyErr_SetObject(PyExc_ValueError, message);
    Py_XDECREF(in_c);
    Py_XDECREF(message);
    return false;
}

PyObject *options_read(struct shmbloom_rebuild_options *options, PyObject *given, unsigned groups)
{
    *options = (struct shmbloom_rebuild_options){0};
    PyObject *texts = PyList_New(0), *keyword, *value;
    bool is_valid = texts;
    for (Py_ssize_t at = 0; is_valid && PyDict_Next(given, &at, &keyword, &value);)
        is_valid = set(options, groups, keyword, value, texts);
    if (!is_valid || !go_together(options))
        Py_CLEAR(texts);
    return texts;
}
