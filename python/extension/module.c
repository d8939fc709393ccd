/* The module, and what its types share: errors, warnings and buffers. */
#include "binding.h"

#include <stdlib.h>
#include <string.h>

PyObject *config_type, *sim_type, *snapshot_type, *scheduler_type, *job_type, *episode_type;
PyObject *error_type, *usage_error_type, *warning_type;

static _Thread_local struct bytes warnings; /* each ends with a NUL */

bool bytes_reserve(struct bytes *bytes, size_t more)
{
    if (more <= bytes->capacity - bytes->length)
        return true;
    size_t capacity = 2 * bytes->length + more;
    char *grown = realloc(bytes->at, capacity);
    if (grown)
        *bytes = (struct bytes){grown, bytes->length, capacity};
    return grown;
}

int bytes_append(void *bytes, const char *more, size_t length)
{
    struct bytes *own = bytes;
    if (!bytes_reserve(own, length))
        return 1;
    memcpy(own->at + own->length, more, length);
    own->length += length;
    return 0;
}

void keep_warning(void *context, const char *text)
{
    (void)context;
    bytes_append(&warnings, text, strlen(text) + 1);
}

PyObject *text_object(const char *text)
{
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

static void issue_warnings(void)
{
    struct bytes kept = warnings;
    warnings = (struct bytes){0};
    for (size_t at = 0; at < kept.length && !PyErr_Occurred(); at += strlen(kept.at + at) + 1)
        PyErr_WarnFormat(warning_type, 2, "%s", kept.at + at);
    free(kept.at);
}

bool check_status(gs_status status, const void *handle)
{
    if (warnings.length)
        issue_warnings();
    if (PyErr_Occurred())
        return false;
    if (status != GS_OK)
        PyErr_Format(status == GS_INVALID ? usage_error_type : error_type, "%s", gs_error(handle));
    return status == GS_OK;
}

PyObject *none_unless_failed(gs_status status, const void *handle)
{
    return check_status(status, handle) ? Py_NewRef(Py_None) : NULL;
}

void *new_object(PyObject *type)
{
    return PyType_GenericAlloc((PyTypeObject *)type, 0);
}

void free_object(void *object)
{
    PyTypeObject *type = Py_TYPE((PyObject *)object);
    PyObject_Free(object);
    Py_DECREF((PyObject *)type);
}

static bool add_exceptions(PyObject *module)
{
    error_type = PyErr_NewExceptionWithDoc(
        "gpusched.Error", "Bad input, or work that could not be done.", NULL, NULL);
    PyObject *bases = error_type ? PyTuple_Pack(2, error_type, PyExc_ValueError) : NULL;
    if (!bases)
        return false;
    usage_error_type = PyErr_NewExceptionWithDoc(
        "gpusched.UsageError", "A wrong option or argument, or a call that is not allowed now.",
        bases, NULL);
    Py_DECREF(bases);
    warning_type = PyErr_NewExceptionWithDoc("gpusched.InputWarning",
                                             "What a command would print as a warning.",
                                             PyExc_UserWarning, NULL);
    return !PyModule_AddObjectRef(module, "Error", error_type) &&
           !PyModule_AddObjectRef(module, "UsageError", usage_error_type) &&
           !PyModule_AddObjectRef(module, "InputWarning", warning_type);
}

static bool add_types(PyObject *module)
{
    static const struct {
        PyObject **type;
        PyType_Spec *spec;
    } types[] = {
        {&config_type, &config_spec},     {&sim_type, &sim_spec},
        {&snapshot_type, &snapshot_spec}, {&scheduler_type, &scheduler_spec},
        {&job_type, &job_spec},           {&episode_type, &episode_spec},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (!(*types[i].type = PyType_FromSpec(types[i].spec)) ||
            PyModule_AddType(module, (PyTypeObject *)*types[i].type))
            return false;
    return true;
}

PyMODINIT_FUNC PyInit__core(void);

PyMODINIT_FUNC PyInit__core(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "gpusched._core", .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (module && add_exceptions(module) && add_types(module) && add_record_types(module) &&
        !PyModule_AddStringConstant(module, "version", gs_version()) &&
        !PyModule_AddIntMacro(module, GS_READS_RUN_TIMES) &&
        !PyModule_AddIntMacro(module, GS_QUEUE_SKIP) &&
        !PyModule_AddIntMacro(module, GS_QUEUE_PREEMPT) &&
        !PyModule_AddIntMacro(module, GS_REFUSES_BY_JOB))
        return module;
    Py_XDECREF(module);
    return NULL;
}
