/* Config: a gs_config. gpusched/_simulation.py never shares one between threads. */
#include "binding.h"

static PyObject *wrap(gs_config *handle)
{
    struct config_object *config = handle ? new_object(config_type) : NULL;
    if (!config) {
        gs_config_free(handle);
        return PyErr_NoMemory();
    }
    config->handle = handle;
    gs_config_on_warning(handle, keep_warning, NULL);
    return (PyObject *)config;
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    (void)type, (void)args, (void)keywords;
    return wrap(gs_config_new());
}

static void dealloc(struct config_object *self)
{
    gs_config_free(self->handle);
    Py_XDECREF(self->policy);
    Py_XDECREF(self->placer);
    free_object(self);
}

static PyObject *copy(struct config_object *self, PyObject *unused)
{
    (void)unused;
    struct config_object *other = (struct config_object *)wrap(gs_config_copy(self->handle));
    if (other) {
        other->policy = Py_XNewRef(self->policy);
        other->placer = Py_XNewRef(self->placer);
    }
    return (PyObject *)other;
}

static PyObject *set(struct config_object *self, PyObject *args)
{
    const char *name, *value;
    return PyArg_ParseTuple(args, "sy", &name, &value)
               ? none_unless_failed(gs_config_set(self->handle, name, value), self->handle)
               : NULL;
}

static PyObject *set_table(struct config_object *self, PyObject *args)
{
    const char *name, *text;
    Py_ssize_t bytes;
    gs_table *table = NULL;
    if (!PyArg_ParseTuple(args, "sy#", &name, &text, &bytes))
        return NULL;
    gs_status status = gs_table_from_memory(name, text, (size_t)bytes, &table);
    bool done = check_status(status, table) &&
                check_status(gs_config_set_table(self->handle, name, table), self->handle);
    gs_table_free(table);
    return done ? Py_NewRef(Py_None) : NULL;
}

static PyObject *keep_context(struct config_object *self, gs_status status, PyObject **kept,
                              PyObject *context)
{
    if (!check_status(status, self->handle))
        return NULL;
    Py_XDECREF(*kept);
    *kept = Py_NewRef(context);
    Py_RETURN_NONE;
}

static PyObject *set_policy(struct config_object *self, PyObject *args)
{
    const char *name;
    unsigned flags;
    int decides;
    PyObject *context;
    if (!PyArg_ParseTuple(args, "sIpO", &name, &flags, &decides, &context))
        return NULL;
    gs_policy policy = python_policy(name, flags, decides);
    return keep_context(self, gs_config_set_policy(self->handle, &policy, context), &self->policy,
                        context);
}

static PyObject *set_placer(struct config_object *self, PyObject *args)
{
    const char *name;
    unsigned flags;
    PyObject *context;
    if (!PyArg_ParseTuple(args, "sIO", &name, &flags, &context))
        return NULL;
    gs_placer placer = python_placer(name, flags);
    return keep_context(self, gs_config_set_placer(self->handle, &placer, context), &self->placer,
                        context);
}

static PyObject *load(struct config_object *self, PyObject *unused)
{
    (void)unused;
    PyThreadState *thread = PyEval_SaveThread();
    gs_status status = gs_config_load(self->handle);
    PyEval_RestoreThread(thread);
    return none_unless_failed(status, self->handle);
}

static PyObject *check(struct config_object *self, PyObject *unused)
{
    (void)unused;
    return none_unless_failed(gs_config_check(self->handle), self->handle);
}

static PyMethodDef methods[] = {
    {"copy", METHOD(copy), METH_NOARGS, NULL},
    {"set", METHOD(set), METH_VARARGS, NULL},
    {"set_table", METHOD(set_table), METH_VARARGS, NULL},
    {"set_policy", METHOD(set_policy), METH_VARARGS, NULL},
    {"set_placer", METHOD(set_placer), METH_VARARGS, NULL},
    {"check", METHOD(check), METH_NOARGS, NULL},
    {"load", METHOD(load), METH_NOARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, SLOT(create)}, {Py_tp_dealloc, SLOT(dealloc)}, {Py_tp_methods, methods}, {0}};

PyType_Spec config_spec = {"gpusched._core.Config", sizeof(struct config_object), 0,
                           Py_TPFLAGS_DEFAULT, slots};
