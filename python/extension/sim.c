/* Sim and Snapshot: a gs_sim and a gs_snapshot. */
#include "binding.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SIGNAL_CHECK_SECONDS 0.02

static void free_dropped(struct sim_object *sim)
{
    gs_snapshot **snapshots = (void *)sim->dropped.at;
    for (size_t i = 0; i < sim->dropped.length / sizeof(gs_snapshot *); i++)
        gs_snapshot_free(snapshots[i]);
    sim->dropped.length = 0;
}

bool sim_acquire(struct sim_object *sim)
{
    if (sim->busy) {
        PyErr_SetString(usage_error_type, "the simulation is busy in a hook or on another thread");
        return false;
    }
    free_dropped(sim);
    sim->busy = true;
    return true;
}

/* Ends a call that sim_acquire began. */
static PyObject *sim_done(struct sim_object *sim, gs_status status)
{
    sim->busy = false;
    return none_unless_failed(status, sim->handle);
}

/* Lets other threads run, unless the simulation will call into Python. */
static PyThreadState *release_gil(const struct sim_object *sim)
{
    return sim->policy || sim->placer ? NULL : PyEval_SaveThread();
}

static void retake_gil(PyThreadState *thread)
{
    if (thread)
        PyEval_RestoreThread(thread);
}

/* Completes a new object whose handle has been made with this status, or frees it. */
static PyObject *complete(struct sim_object *sim, gs_status status, const void *source)
{
    if (check_status(status, source) &&
        (sim->scheduler = scheduler_new(gs_sim_scheduler(sim->handle), &sim->busy)))
        return (PyObject *)sim;
    Py_DECREF((PyObject *)sim);
    return NULL;
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    (void)keywords;
    struct config_object *config;
    int with_timeline, with_reasons = false;
    if (!PyArg_ParseTuple(args, "O!p|p", config_type, &config, &with_timeline, &with_reasons))
        return NULL;
    struct sim_object *sim = new_object((PyObject *)type);
    if (!sim)
        return NULL;
    sim->policy = Py_XNewRef(config->policy);
    sim->placer = Py_XNewRef(config->placer);
    gs_config_on_timeline(config->handle, true, with_timeline ? bytes_append : NULL,
                          &sim->timeline);
    gs_config_on_reasons(config->handle, true, with_reasons ? bytes_append : NULL, &sim->reasons);
    PyThreadState *thread = release_gil(sim);
    gs_status status = gs_sim_new(config->handle, &sim->handle);
    retake_gil(thread);
    return complete(sim, status, config->handle);
}

static void dealloc(struct sim_object *self)
{
    if (self->scheduler)
        *self->scheduler = (struct scheduler_object){self->scheduler->ob_base,
                                                     .scratch = self->scheduler->scratch};
    gs_sim_free(self->handle);
    Py_XDECREF((PyObject *)self->scheduler);
    Py_XDECREF(self->policy);
    Py_XDECREF(self->placer);
    free_dropped(self);
    free(self->dropped.at);
    free(self->timeline.at);
    free(self->reasons.at);
    free_object(self);
}

static PyObject *reset(struct sim_object *self, PyObject *argument)
{
    unsigned long long seed = PyLong_AsUnsignedLongLong(argument);
    if (PyErr_Occurred() || !sim_acquire(self))
        return NULL;
    self->timeline.length = 0;
    return sim_done(self, gs_sim_reset(self->handle, seed));
}

static PyObject *id_unless_failed(struct sim_object *self, gs_status status, const uint32_t *id)
{
    self->busy = false;
    return check_status(status, self->handle) ? PyLong_FromUnsignedLong(*id) : NULL;
}

static PyObject *submit_table(struct sim_object *self, PyObject *args)
{
    const char *name, *text;
    Py_ssize_t bytes;
    gs_table *table = NULL;
    uint32_t id = 0;
    if (!PyArg_ParseTuple(args, "yy#", &name, &text, &bytes))
        return NULL;
    gs_status status = gs_table_from_memory(name, text, (size_t)bytes, &table);
    PyObject *first =
        check_status(status, table) && sim_acquire(self)
            ? id_unless_failed(self, gs_sim_submit_table(self->handle, table, &id), &id)
            : NULL;
    gs_table_free(table);
    return first;
}

/* The arguments are the fields of a gs_job_spec, a list of (column, text), and the GPUs as bytes.
 */
static PyObject *submit(struct sim_object *self, PyObject *args)
{
    gs_job_spec spec = {.size = sizeof spec};
    PyObject *pairs;
    const char *gpus;
    Py_ssize_t gpu_bytes;
    uint32_t id = 0;
    if (!PyArg_ParseTuple(args, "zdddzdO!z#", &spec.job_id, &spec.submit_time, &spec.num_gpus,
                          &spec.duration, &spec.model, &spec.steps, &PyList_Type, &pairs, &gpus,
                          &gpu_bytes))
        return NULL;
    spec.running_on = (const void *)gpus;
    spec.running_count = (size_t)gpu_bytes / sizeof *spec.running_on;
    spec.cell_count = (size_t)PyList_Size(pairs);
    gs_cell *cells = calloc(spec.cell_count + 1, sizeof *cells);
    bool read = cells || PyErr_NoMemory();
    for (size_t i = 0; read && i < spec.cell_count; i++)
        read = PyArg_ParseTuple(PyList_GetItem(pairs, (Py_ssize_t)i), "ss", &cells[i].column,
                                &cells[i].text);
    spec.cells = cells;
    PyObject *result = read && sim_acquire(self)
                           ? id_unless_failed(self, gs_sim_submit(self->handle, &spec, &id), &id)
                           : NULL;
    free(cells);
    return result;
}

static PyObject *cancel(struct sim_object *self, PyObject *argument)
{
    uint32_t id;
    return read_job_id(argument, &id) && sim_acquire(self)
               ? sim_done(self, gs_sim_cancel(self->handle, id))
               : NULL;
}

static PyObject *set_node_state(struct sim_object *self, PyObject *args)
{
    uint32_t node;
    const char *word;
    int state = 0;
    if (!PyArg_ParseTuple(args, "O&s", read_job_id, &node, &word))
        return NULL;
    while (node_states[state] && strcmp(node_states[state], word) != 0)
        state++;
    if (!node_states[state])
        return PyErr_Format(usage_error_type, "expected up, down or draining, got \"%s\"", word);
    return sim_acquire(self)
               ? sim_done(self, gs_sim_set_node_state(self->handle, node, (gs_node_state)state))
               : NULL;
}

static PyObject *step(struct sim_object *self, PyObject *argument)
{
    gs_event event = {0};
    double until = PyFloat_AsDouble(argument);
    if (PyErr_Occurred() || !sim_acquire(self))
        return NULL;
    gs_status status = gs_sim_step(self->handle, until, &event);
    self->busy = false;
    return check_status(status, self->handle) ? PyBool_FromLong(event.kind == GS_EVENT_DECISION)
                                              : NULL;
}

static double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Steps in slices of real time, between which Python may handle a signal. */
static PyObject *advance(struct sim_object *self, PyObject *argument)
{
    gs_event event = {.kind = GS_EVENT_DECISION};
    gs_status status = GS_OK;
    double until = PyFloat_AsDouble(argument);
    if (PyErr_Occurred() || !sim_acquire(self))
        return NULL;
    while (!status && event.kind == GS_EVENT_DECISION && !self->cancelled &&
           !PyErr_CheckSignals()) {
        PyThreadState *thread = release_gil(self);
        double end = clock_seconds() + SIGNAL_CHECK_SECONDS;
        do
            status = gs_sim_step(self->handle, until, &event);
        while (!status && event.kind == GS_EVENT_DECISION && clock_seconds() < end);
        retake_gil(thread);
    }
    if (self->cancelled && !PyErr_Occurred())
        PyErr_SetString(error_type, "the run was interrupted");
    self->cancelled = false;
    return sim_done(self, status);
}

static PyObject *interrupt(struct sim_object *self, PyObject *unused)
{
    (void)unused;
    self->cancelled = true;
    Py_RETURN_NONE;
}

static PyObject *finish(struct sim_object *self, PyObject *unused)
{
    (void)unused;
    return sim_acquire(self) ? sim_done(self, gs_sim_finish(self->handle)) : NULL;
}

static PyObject *results_csv(struct sim_object *self, PyObject *unused)
{
    (void)unused;
    struct bytes text = {0};
    if (!sim_acquire(self))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    gs_status status = gs_sim_write_results(self->handle, true, bytes_append, &text);
    PyEval_RestoreThread(thread);
    self->busy = false;
    PyObject *bytes = check_status(status, self->handle)
                          ? PyBytes_FromStringAndSize(text.at, (Py_ssize_t)text.length)
                          : NULL;
    free(text.at);
    return bytes;
}

static PyObject *table_so_far(struct sim_object *self, const struct bytes *table)
{
    if (!sim_acquire(self))
        return NULL;
    self->busy = false;
    return PyBytes_FromStringAndSize(table->at, (Py_ssize_t)table->length);
}

static PyObject *timeline_csv(struct sim_object *self, PyObject *unused)
{
    (void)unused;
    return table_so_far(self, &self->timeline);
}

static PyObject *reasons_csv(struct sim_object *self, PyObject *unused)
{
    (void)unused;
    return table_so_far(self, &self->reasons);
}

static PyObject *results(struct sim_object *self, PyObject *unused)
{
    (void)unused;
    size_t count = 0;
    if (!sim_acquire(self))
        return NULL;
    gs_status status = gs_sim_results(self->handle, NULL, 0, 0, &count);
    gs_result *records = calloc(count + 1, sizeof *records);
    if (!status && records)
        status = gs_sim_results(self->handle, records, sizeof *records, count, &count);
    self->busy = false;
    PyObject *list = !records ? PyErr_NoMemory()
                     : check_status(status, self->handle)
                         ? record_list(RECORD_RESULT, records, count)
                         : NULL;
    free(records);
    return list;
}

struct snapshot_object {
    PyObject ob_base;
    gs_snapshot *handle;
    struct sim_object *sim;
    PyObject *timeline; /* the simulation's, as bytes */
};

/* A snapshot counts as part of its simulation. If another thread has that, it is freed later. */
static void snapshot_dealloc(struct snapshot_object *self)
{
    struct sim_object *sim = self->sim;
    if (sim->busy)
        bytes_append(&sim->dropped, (const char *)&self->handle, sizeof(gs_snapshot *));
    else
        gs_snapshot_free(self->handle);
    Py_XDECREF(self->timeline);
    Py_DECREF((PyObject *)sim);
    free_object(self);
}

static PyObject *snapshot(struct sim_object *self, PyObject *unused)
{
    struct snapshot_object *copy = new_object(snapshot_type);
    if (!copy)
        return NULL;
    copy->sim = (struct sim_object *)Py_NewRef((PyObject *)self);
    if ((copy->timeline = timeline_csv(self, unused)) &&
        check_status(gs_sim_snapshot(self->handle, &copy->handle), self->handle))
        return (PyObject *)copy;
    Py_DECREF((PyObject *)copy);
    return NULL;
}

static PyObject *restore(struct sim_object *self, PyObject *args)
{
    struct snapshot_object *copy;
    if (!PyArg_ParseTuple(args, "O!", snapshot_type, &copy) || !sim_acquire(self))
        return NULL;
    gs_status status = gs_sim_restore(self->handle, copy->handle);
    size_t length = (size_t)PyBytes_Size(copy->timeline);
    if (!status)
        self->timeline.length = 0;
    if (!status && length &&
        bytes_append(&self->timeline, PyBytes_AsString(copy->timeline), length))
        PyErr_NoMemory();
    return sim_done(self, status);
}

static PyObject *fork_sim(struct sim_object *self, PyObject *unused)
{
    (void)unused;
    struct sim_object *other = new_object(sim_type);
    if (!other || !sim_acquire(self)) {
        Py_XDECREF((PyObject *)other);
        return NULL;
    }
    PyThreadState *thread = release_gil(self);
    gs_status status = gs_sim_fork(self->handle, &other->handle);
    retake_gil(thread);
    self->busy = false;
    return complete(other, status, self->handle);
}

static PyObject *get_scheduler(PyObject *self, void *unused)
{
    (void)unused;
    return Py_NewRef((PyObject *)((struct sim_object *)self)->scheduler);
}

static PyMethodDef methods[] = {
    {"reset", METHOD(reset), METH_O, NULL},
    {"submit", METHOD(submit), METH_VARARGS, NULL},
    {"submit_table", METHOD(submit_table), METH_VARARGS, NULL},
    {"cancel", METHOD(cancel), METH_O, NULL},
    {"set_node_state", METHOD(set_node_state), METH_VARARGS, NULL},
    {"step", METHOD(step), METH_O, NULL},
    {"advance", METHOD(advance), METH_O, NULL},
    {"interrupt", METHOD(interrupt), METH_NOARGS, NULL},
    {"finish", METHOD(finish), METH_NOARGS, NULL},
    {"results", METHOD(results), METH_NOARGS, NULL},
    {"results_csv", METHOD(results_csv), METH_NOARGS, NULL},
    {"timeline_csv", METHOD(timeline_csv), METH_NOARGS, NULL},
    {"reasons_csv", METHOD(reasons_csv), METH_NOARGS, NULL},
    {"snapshot", METHOD(snapshot), METH_NOARGS, NULL},
    {"restore", METHOD(restore), METH_VARARGS, NULL},
    {"fork", METHOD(fork_sim), METH_NOARGS, NULL},
    {0},
};

static PyGetSetDef attributes[] = {{"scheduler", get_scheduler, .doc = NULL}, {0}};

static PyType_Slot slots[] = {
    {Py_tp_new, SLOT(create)},
    {Py_tp_dealloc, SLOT(dealloc)},
    {Py_tp_methods, methods},
    {Py_tp_getset, attributes},
    {0},
};

PyType_Spec sim_spec = {"gpusched._core.Sim", sizeof(struct sim_object), 0, Py_TPFLAGS_DEFAULT,
                        slots};

static PyType_Slot snapshot_slots[] = {
    {Py_tp_doc, (void *)"A simulation's state at one moment."},
    {Py_tp_dealloc, SLOT(snapshot_dealloc)},
    {0},
};

PyType_Spec snapshot_spec = {"gpusched.Snapshot", sizeof(struct snapshot_object), 0,
                             Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                             snapshot_slots};
