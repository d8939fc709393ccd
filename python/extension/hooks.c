/* The hooks of policies and placers that are written in Python. Their simulation keeps the GIL. A
 * hook that raises leaves its exception set and fails the run, so the caller gets that exception.
 */
#include "binding.h"

/* A policy's tuple of hooks begins with one for each event, by gs_event_kind. */
enum { HOOK_KEY = GS_EVENT_CAPACITY + 1, HOOK_DECIDE, POLICY_HOOKS };

struct hosted {
    struct scheduler_object *scheduler;
    PyObject *tuple;               /* owns the hooks */
    PyObject *hooks[POLICY_HOOKS]; /* NULL where the tuple has None; a placer has one */
};

static gs_status create(void *state, gs_scheduler *scheduler, const gs_setup *setup)
{
    struct hosted *self = state;
    if (PyErr_Occurred() || !(self->scheduler = scheduler_new(scheduler, NULL)) ||
        !(self->tuple = PyObject_CallFunction(setup->context, "OKdd", self->scheduler,
                                              (unsigned long long)setup->seed, setup->round,
                                              setup->overhead)))
        return GS_FAILED;
    for (Py_ssize_t i = 0; i < PyTuple_Size(self->tuple) && i < POLICY_HOOKS; i++) {
        PyObject *hook = PyTuple_GetItem(self->tuple, i);
        self->hooks[i] = hook == Py_None ? NULL : hook;
    }
    return PyErr_Occurred() ? GS_FAILED : GS_OK;
}

static void destroy(void *state)
{
    struct hosted *self = state;
    if (self->scheduler)
        self->scheduler->handle = NULL;
    Py_XDECREF((PyObject *)self->scheduler);
    Py_XDECREF(self->tuple);
}

/* Calls a hook, if there is one, with at most one argument. False if it raised. */
static bool call(PyObject *hook, PyObject *argument)
{
    PyObject *result = hook ? PyObject_CallFunctionObjArgs(hook, argument, NULL) : NULL;
    Py_XDECREF(result);
    return result || !hook;
}

static bool take_key(const struct hosted *self, PyObject *job, uint32_t id)
{
    PyObject *result = PyObject_CallFunctionObjArgs(self->hooks[HOOK_KEY], job, NULL);
    double key = result ? PyFloat_AsDouble(result) : 0;
    gs_scheduler *handle = self->scheduler->handle;
    Py_XDECREF(result);
    return !PyErr_Occurred() && check_status(gs_set_key(handle, id, key), handle);
}

static gs_status notify(void *state, gs_scheduler *scheduler, const gs_event *event)
{
    (void)scheduler;
    struct hosted *self = state;
    PyObject *hook = self->hooks[event->kind];
    bool keyed = self->hooks[HOOK_KEY] && event->job != GS_NO_JOB &&
                 (event->kind == GS_EVENT_ARRIVAL || event->kind == GS_EVENT_TIMER);
    if (PyErr_Occurred())
        return GS_FAILED;
    if (!hook && !keyed)
        return GS_OK;
    PyObject *job =
        event->job == GS_NO_JOB ? Py_NewRef(Py_None) : job_new(self->scheduler, event->job);
    bool done = job && call(hook, event->kind == GS_EVENT_CAPACITY ? NULL : job) &&
                (!keyed || take_key(self, job, event->job));
    Py_XDECREF(job);
    return done ? GS_OK : GS_FAILED;
}

static gs_status decide(void *state, gs_scheduler *scheduler)
{
    (void)scheduler;
    const struct hosted *self = state;
    return !PyErr_Occurred() && call(self->hooks[HOOK_DECIDE], (PyObject *)self->scheduler)
               ? GS_OK
               : GS_FAILED;
}

gs_policy python_policy(const char *name, uint32_t flags, bool decides)
{
    return (gs_policy){.size = sizeof(gs_policy),
                       .name = name,
                       .flags = flags | GS_OUTSIDE_STATE,
                       .state_bytes = sizeof(struct hosted),
                       .create = create,
                       .notify = notify,
                       .decide = decides ? decide : NULL,
                       .destroy = destroy};
}

static gs_status place(void *state, gs_scheduler *scheduler, uint32_t id, int32_t type)
{
    (void)scheduler;
    struct hosted *self = state;
    PyObject *job = PyErr_Occurred() ? NULL : job_new(self->scheduler, id);
    PyObject *placed = !job ? NULL
                       : type == GS_ANY_TYPE
                           ? PyObject_CallFunction(*self->hooks, "OO", job, Py_None)
                           : PyObject_CallFunction(*self->hooks, "Oi", job, type);
    gs_status status = !placed ? GS_FAILED : placed == Py_True ? GS_OK : GS_NO_FIT;
    Py_XDECREF(job);
    Py_XDECREF(placed);
    return status;
}

gs_placer python_placer(const char *name, uint32_t flags)
{
    return (gs_placer){.size = sizeof(gs_placer),
                       .name = name,
                       .flags = flags | GS_OUTSIDE_STATE,
                       .state_bytes = sizeof(struct hosted),
                       .create = create,
                       .place = place,
                       .destroy = destroy};
}
