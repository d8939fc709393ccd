/* Scheduler: a gs_scheduler. */
#include "binding.h"

#include <stdlib.h>

struct scheduler_object *scheduler_new(gs_scheduler *handle, const bool *busy)
{
    struct scheduler_object *scheduler = new_object(scheduler_type);
    if (scheduler) {
        scheduler->handle = handle;
        scheduler->busy = busy;
    }
    return scheduler;
}

static void dealloc(struct scheduler_object *self)
{
    free(self->scratch.at);
    free_object(self);
}

gs_scheduler *scheduler_handle(const struct scheduler_object *scheduler)
{
    if (scheduler->handle && !(scheduler->busy && *scheduler->busy))
        return scheduler->handle;
    PyErr_SetString(usage_error_type,
                    scheduler->handle ? "the simulation is busy" : "the scheduler's run has ended");
    return NULL;
}

static PyObject *now(PyObject *self, void *unused)
{
    (void)unused;
    gs_scheduler *handle = scheduler_handle((struct scheduler_object *)self);
    return handle ? PyFloat_FromDouble(gs_now(handle)) : NULL;
}

enum list_kind { LIST_JOBS, LIST_EVENTS, LIST_NODES, LIST_GPUS, LIST_TYPES, LIST_ROOMS };

struct list_request {
    enum list_kind kind;
    size_t size;  /* of a record */
    uint32_t job; /* for LIST_ROOMS */
    int32_t type; /* for LIST_ROOMS */
};

static gs_status list_into(gs_scheduler *handle, struct list_request request, struct bytes *room,
                           size_t *count)
{
    void *at = room->at;
    size_t size = request.size, capacity = room->capacity / size;
    switch (request.kind) {
    case LIST_JOBS:
        return gs_jobs(handle, at, size, capacity, count);
    case LIST_EVENTS:
        return gs_events(handle, at, capacity, count);
    case LIST_NODES:
        return gs_nodes(handle, at, size, capacity, count);
    case LIST_GPUS:
        return gs_gpus(handle, at, size, capacity, count);
    case LIST_TYPES:
        return gs_types(handle, at, size, capacity, count);
    default:
        return gs_rooms(handle, request.job, request.type, at, size, capacity, count);
    }
}

/* Lists records into the scratch array, which grows if it must. */
static bool fetch(struct scheduler_object *self, struct list_request request, size_t *count)
{
    gs_scheduler *handle = scheduler_handle(self);
    while (handle && check_status(list_into(handle, request, &self->scratch, count), handle)) {
        if (*count * request.size <= self->scratch.capacity)
            return true;
        if (!bytes_reserve(&self->scratch, 2 * *count * request.size))
            return PyErr_NoMemory();
    }
    return false;
}

static PyObject *records(struct scheduler_object *self, struct list_request request,
                         enum record_kind kind)
{
    size_t count;
    return fetch(self, request, &count) ? record_list(kind, self->scratch.at, count) : NULL;
}

static PyObject *nodes(struct scheduler_object *self, PyObject *unused)
{
    (void)unused;
    return records(self, (struct list_request){LIST_NODES, .size = sizeof(gs_node)}, RECORD_NODE);
}

static PyObject *gpus(struct scheduler_object *self, PyObject *unused)
{
    (void)unused;
    return records(self, (struct list_request){LIST_GPUS, .size = sizeof(gs_gpu)}, RECORD_GPU);
}

static PyObject *types(struct scheduler_object *self, PyObject *unused)
{
    (void)unused;
    return records(self, (struct list_request){LIST_TYPES, .size = sizeof(gs_type)}, RECORD_TYPE);
}

static bool read_job_and_type(PyObject *args, PyObject *keywords, uint32_t *job, int32_t *type)
{
    static const char *const names[] = {"job", "type", NULL};
    *type = GS_ANY_TYPE;
    return PyArg_ParseTupleAndKeywords(args, keywords, "O&|O&", (char **)names, read_job_id, job,
                                       read_type, type);
}

static PyObject *rooms(struct scheduler_object *self, PyObject *args, PyObject *keywords)
{
    struct list_request request = {LIST_ROOMS, .size = sizeof(gs_room)};
    return read_job_and_type(args, keywords, &request.job, &request.type)
               ? records(self, request, RECORD_ROOM)
               : NULL;
}

/* Appends a new reference, which may be NULL, and clears the list on failure. */
static void append(PyObject **list, PyObject *item)
{
    if (!item || PyList_Append(*list, item))
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

static PyObject *jobs_in_state(struct scheduler_object *self, gs_job_state state)
{
    size_t count;
    if (!fetch(self, (struct list_request){LIST_JOBS, .size = sizeof(gs_job)}, &count))
        return NULL;
    const gs_job *all = (void *)self->scratch.at;
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < count; i++)
        if (all[i].state == (int32_t)state)
            append(&list, job_of_record(self, &all[i]));
    return list;
}

static PyObject *waiting(struct scheduler_object *self, PyObject *unused)
{
    (void)unused;
    return jobs_in_state(self, GS_JOB_WAITING);
}

static PyObject *running(struct scheduler_object *self, PyObject *unused)
{
    (void)unused;
    return jobs_in_state(self, GS_JOB_RUNNING);
}

static PyObject *job(struct scheduler_object *self, PyObject *argument)
{
    uint32_t id;
    return read_job_id(argument, &id) ? job_new(self, id) : NULL;
}

static PyObject *events(struct scheduler_object *self, PyObject *unused)
{
    static const char *const kinds[] = {
        [GS_EVENT_ARRIVAL] = "arrival",   [GS_EVENT_COMPLETION] = "completion",
        [GS_EVENT_EVICTION] = "eviction", [GS_EVENT_CANCELLATION] = "cancellation",
        [GS_EVENT_TIMER] = "timer",       [GS_EVENT_CAPACITY] = "capacity",
    };
    (void)unused;
    size_t count;
    if (!fetch(self, (struct list_request){LIST_EVENTS, .size = sizeof(gs_event)}, &count))
        return NULL;
    const gs_event *all = (void *)self->scratch.at;
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < count; i++)
        append(&list, all[i].job == GS_NO_JOB
                          ? Py_BuildValue("sO", kinds[all[i].kind], Py_None)
                          : Py_BuildValue("sI", kinds[all[i].kind], all[i].job));
    return list;
}

static PyObject *test(struct scheduler_object *self, PyObject *args, PyObject *keywords)
{
    static const char *const reasons[] = {
        [GS_REASON_RESOURCES] = "resources",     [GS_REASON_QUOTA] = "quota",
        [GS_REASON_RESERVATION] = "reservation", [GS_REASON_POWER] = "power",
        [GS_REASON_NODE_DOWN] = "node_down",     [GS_REASON_TYPE] = "type",
    };
    uint32_t id;
    int32_t type;
    gs_reason reason;
    gs_scheduler *handle =
        read_job_and_type(args, keywords, &id, &type) ? scheduler_handle(self) : NULL;
    if (!handle || !check_status(gs_test(handle, id, type, &reason), handle))
        return NULL;
    return reason == GS_FITS ? Py_NewRef(Py_None) : text_object(reasons[reason]);
}

/* Appends an iterable's whole numbers to `ids`, as uint32_t. */
static bool read_ids(PyObject *iterable, struct bytes *ids)
{
    PyObject *iterator = PyObject_GetIter(iterable);
    for (PyObject *item; iterator && !PyErr_Occurred() && (item = PyIter_Next(iterator));) {
        uint32_t id;
        if (read_job_id(item, &id) && bytes_append(ids, (const char *)&id, sizeof id))
            PyErr_NoMemory();
        Py_DECREF(item);
    }
    Py_XDECREF(iterator);
    return !PyErr_Occurred();
}

/* Where a job is to go. Each is an argument of `assign`, or None. */
struct destination {
    PyObject *nodes, *gpus, *beside;
    struct bytes ids, counts;
};

static bool read_destination(struct destination *where)
{
    if ((where->nodes != Py_None) + (where->gpus != Py_None) + (where->beside != Py_None) > 1) {
        PyErr_SetString(usage_error_type, "give only one of nodes, gpus and beside");
        return false;
    }
    if (where->nodes == Py_None)
        return where->gpus == Py_None || read_ids(where->gpus, &where->ids);
    PyObject *counts = PyDict_Check(where->nodes) ? PyDict_Values(where->nodes) : NULL;
    bool read = !PyErr_Occurred() && (!counts || read_ids(counts, &where->counts)) &&
                read_ids(where->nodes, &where->ids);
    Py_XDECREF(counts);
    return read;
}

static PyObject *assign_there(struct scheduler_object *self, uint32_t id, int32_t type,
                              const struct destination *where)
{
    uint32_t host = GS_NO_JOB;
    if (where->beside != Py_None && !read_job_id(where->beside, &host))
        return NULL;
    gs_scheduler *handle = scheduler_handle(self);
    if (!handle)
        return NULL;
    const uint32_t *ids = (void *)where->ids.at;
    size_t count = where->ids.length / sizeof *ids;
    gs_status status = where->nodes != Py_None
                           ? gs_assign_nodes(handle, id, type, ids, (void *)where->counts.at, count)
                       : where->gpus != Py_None ? gs_assign_gpus(handle, id, ids, count)
                       : host != GS_NO_JOB      ? gs_assign_beside(handle, id, host)
                                                : gs_assign(handle, id, type);
    return status == GS_NO_FIT || check_status(status, handle) ? PyBool_FromLong(status == GS_OK)
                                                               : NULL;
}

static PyObject *assign(struct scheduler_object *self, PyObject *args, PyObject *keywords)
{
    static const char *const names[] = {"job", "type", "nodes", "gpus", "beside", NULL};
    struct destination where = {.nodes = Py_None, .gpus = Py_None, .beside = Py_None};
    uint32_t id;
    int32_t type = GS_ANY_TYPE;
    bool read =
        PyArg_ParseTupleAndKeywords(args, keywords, "O&|O&$OOO", (char **)names, read_job_id, &id,
                                    read_type, &type, &where.nodes, &where.gpus, &where.beside) &&
        read_destination(&where);
    PyObject *assigned = read ? assign_there(self, id, type, &where) : NULL;
    free(where.ids.at);
    free(where.counts.at);
    return assigned;
}

static PyObject *release(struct scheduler_object *self, PyObject *argument)
{
    uint32_t id;
    gs_scheduler *handle = read_job_id(argument, &id) ? scheduler_handle(self) : NULL;
    return handle ? none_unless_failed(gs_release(handle, id), handle) : NULL;
}

static PyObject *reject(struct scheduler_object *self, PyObject *argument)
{
    uint32_t id;
    gs_scheduler *handle = read_job_id(argument, &id) ? scheduler_handle(self) : NULL;
    return handle ? none_unless_failed(gs_reject(handle, id), handle) : NULL;
}

static PyObject *resize(struct scheduler_object *self, PyObject *args)
{
    uint32_t id;
    int size;
    gs_scheduler *handle =
        PyArg_ParseTuple(args, "O&i", read_job_id, &id, &size) ? scheduler_handle(self) : NULL;
    return handle ? none_unless_failed(gs_resize(handle, id, size), handle) : NULL;
}

static PyObject *set_key(struct scheduler_object *self, PyObject *args)
{
    uint32_t id;
    double key;
    gs_scheduler *handle =
        PyArg_ParseTuple(args, "O&d", read_job_id, &id, &key) ? scheduler_handle(self) : NULL;
    return handle ? none_unless_failed(gs_set_key(handle, id, key), handle) : NULL;
}

static PyObject *wake_at(struct scheduler_object *self, PyObject *args, PyObject *keywords)
{
    static const char *const names[] = {"time", "job", NULL};
    PyObject *owner = Py_None;
    uint32_t id = GS_NO_JOB;
    double time;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "d|O", (char **)names, &time, &owner) ||
        (owner != Py_None && !read_job_id(owner, &id)))
        return NULL;
    gs_scheduler *handle = scheduler_handle(self);
    return handle ? none_unless_failed(gs_wake_at(handle, id, time), handle) : NULL;
}

enum { KEYWORDS = METH_VARARGS | METH_KEYWORDS };

static PyMethodDef methods[] = {
    {"waiting", METHOD(waiting), METH_NOARGS, "The waiting jobs, in order of arrival."},
    {"running", METHOD(running), METH_NOARGS, "The running jobs, in order of arrival."},
    {"job", METHOD(job), METH_O, "The waiting or running job with this id."},
    {"events", METHOD(events), METH_NOARGS, "The (kind, job id) pairs since the last decision."},
    {"nodes", METHOD(nodes), METH_NOARGS, "The nodes."},
    {"gpus", METHOD(gpus), METH_NOARGS, "The GPUs."},
    {"types", METHOD(types), METH_NOARGS, "The GPU types."},
    {"rooms", METHOD(rooms), KEYWORDS, "The nodes that have room for some of a job."},
    {"test", METHOD(test), KEYWORDS, "None if a job would start now, else the reason."},
    {"assign", METHOD(assign), KEYWORDS, "Starts a waiting job. False if it does not fit."},
    {"release", METHOD(release), METH_O, "Takes back a running job's GPUs."},
    {"resize", METHOD(resize), METH_VARARGS, "Changes the size of a job that has no GPUs."},
    {"reject", METHOD(reject), METH_O, "Refuses a job that has never run."},
    {"set_key", METHOD(set_key), METH_VARARGS, "Moves a job in the queue of a policy with keys."},
    {"wake_at", METHOD(wake_at), KEYWORDS, "Sets the timer of a job, or of the policy."},
    {0},
};

static PyGetSetDef attributes[] = {{"now", now, .doc = "The simulated time."}, {0}};

static PyType_Slot slots[] = {
    {Py_tp_doc, (void *)"What a policy or placer sees and acts on."},
    {Py_tp_dealloc, SLOT(dealloc)},
    {Py_tp_methods, methods},
    {Py_tp_getset, attributes},
    {0},
};

PyType_Spec scheduler_spec = {"gpusched.Scheduler", sizeof(struct scheduler_object), 0,
                              Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
