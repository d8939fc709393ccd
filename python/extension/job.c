/* Job: a waiting or running job, read from its scheduler whenever it is asked. */
#include "binding.h"

struct job_object {
    PyObject ob_base;
    struct scheduler_object *scheduler;
    gs_job record; /* as last seen, which is all that is left once the job has ended */
};

PyObject *job_of_record(struct scheduler_object *scheduler, const gs_job *record)
{
    struct job_object *job = new_object(job_type);
    if (!job)
        return NULL;
    job->scheduler = (struct scheduler_object *)Py_NewRef((PyObject *)scheduler);
    job->record = *record;
    return (PyObject *)job;
}

PyObject *job_new(struct scheduler_object *scheduler, uint32_t id)
{
    gs_job record;
    gs_scheduler *handle = scheduler_handle(scheduler);
    return handle && check_status(gs_job_get(handle, id, &record, sizeof record), handle)
               ? job_of_record(scheduler, &record)
               : NULL;
}

static void dealloc(struct job_object *self)
{
    Py_DECREF((PyObject *)self->scheduler);
    free_object(self);
}

static bool is_job(PyObject *object)
{
    return Py_TYPE(object) == (PyTypeObject *)job_type;
}

int read_job_id(PyObject *object, void *id)
{
    long long number =
        is_job(object) ? ((struct job_object *)object)->record.id : PyLong_AsLongLong(object);
    if ((number < 0 || number >= GS_NO_JOB) && !PyErr_Occurred())
        PyErr_Format(usage_error_type, "%lld is no id", number);
    *(uint32_t *)id = (uint32_t)number;
    return !PyErr_Occurred();
}

int read_type(PyObject *object, void *type)
{
    long number = object == Py_None ? GS_ANY_TYPE : PyLong_AsLong(object);
    if (object != Py_None && (number < 0 || number > INT32_MAX) && !PyErr_Occurred())
        PyErr_Format(usage_error_type, "there is no GPU type %ld", number);
    *(int32_t *)type = (int32_t)number;
    return !PyErr_Occurred();
}

/* Whether the job is still present. */
static bool refresh(struct job_object *self)
{
    const struct scheduler_object *scheduler = self->scheduler;
    return !(scheduler->busy && *scheduler->busy) &&
           gs_job_get(scheduler->handle, self->record.id, &self->record, sizeof self->record) ==
               GS_OK;
}

static PyObject *get_constant(PyObject *self, void *field)
{
    return field_value(field, &((struct job_object *)self)->record);
}

static PyObject *get_current(PyObject *self, void *field)
{
    refresh((struct job_object *)self);
    return get_constant(self, field);
}

static PyObject *is_running(PyObject *self, void *wanted)
{
    struct job_object *job = (struct job_object *)self;
    return PyBool_FromLong(refresh(job) &&
                           (job->record.state == GS_JOB_RUNNING) == (wanted != NULL));
}

#define ATTRIBUTE(get, member, kind)                                                               \
    {                                                                                              \
#member, get, NULL, NULL, &(struct field)                                                  \
        {                                                                                          \
#member, offsetof(gs_job, member), FIELD_##kind                                        \
        }                                                                                          \
    }

static PyGetSetDef attributes[] = {
    ATTRIBUTE(get_constant, id, ID),
    ATTRIBUTE(get_constant, submit_order, ID),
    ATTRIBUTE(get_constant, partition, OPTIONAL),
    ATTRIBUTE(get_constant, weight, REAL),
    ATTRIBUTE(get_constant, priority, REAL),
    ATTRIBUTE(get_constant, submit_time, REAL),
    ATTRIBUTE(get_constant, estimate, REAL),
    ATTRIBUTE(get_constant, deadline, REAL),
    ATTRIBUTE(get_current, type, OPTIONAL),
    ATTRIBUTE(get_current, nodes, INTEGER),
    ATTRIBUTE(get_current, preemptions, INTEGER),
    ATTRIBUTE(get_current, num_gpus, REAL),
    ATTRIBUTE(get_current, cpus, REAL),
    ATTRIBUTE(get_current, memory_gb, REAL),
    ATTRIBUTE(get_current, start_time, REAL),
    ATTRIBUTE(get_current, held, REAL),
    ATTRIBUTE(get_current, speed, REAL),
    ATTRIBUTE(get_current, work_done, REAL),
    ATTRIBUTE(get_current, work_left, REAL),
    {"running", is_running, .closure = attributes},
    {"waiting", is_running, .closure = NULL},
    {0},
};

static PyObject *column(struct job_object *self, PyObject *name)
{
    const char *text, *utf8 = PyUnicode_AsUTF8AndSize(name, NULL);
    gs_scheduler *handle = utf8 ? scheduler_handle(self->scheduler) : NULL;
    return handle && check_status(gs_job_column(handle, self->record.id, utf8, &text), handle)
               ? text_object(text)
               : NULL;
}

static PyObject *speed_on(struct job_object *self, PyObject *args, PyObject *keywords)
{
    static const char *const names[] = {"type", "spread", NULL};
    int32_t type;
    int spread = false;
    double speed;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O&|p", (char **)names, read_type, &type,
                                     &spread))
        return NULL;
    gs_scheduler *handle = scheduler_handle(self->scheduler);
    return handle &&
                   check_status(gs_job_speed(handle, self->record.id, type, spread, &speed), handle)
               ? PyFloat_FromDouble(speed)
               : NULL;
}

static gs_status list_numbers(gs_scheduler *handle, uint32_t job, bool gpus, void *numbers,
                              size_t *count)
{
    return gpus ? gs_job_gpus(handle, job, numbers, *count, count)
                : gs_job_sizes(handle, job, numbers, *count, count);
}

static PyObject *number_list(struct job_object *self, bool gpus)
{
    gs_scheduler *handle = scheduler_handle(self->scheduler);
    struct bytes *scratch = &self->scheduler->scratch;
    size_t count = 0;
    if (!handle || !check_status(list_numbers(handle, self->record.id, gpus, NULL, &count), handle))
        return NULL;
    if (!bytes_reserve(scratch, count * sizeof(int32_t)))
        return PyErr_NoMemory();
    if (!check_status(list_numbers(handle, self->record.id, gpus, scratch->at, &count), handle))
        return NULL;
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *number = PyLong_FromLong(((const int32_t *)(void *)scratch->at)[i]);
        if (!number || PyList_SetItem(list, (Py_ssize_t)i, number))
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *gpus(struct job_object *self, PyObject *unused)
{
    (void)unused;
    return number_list(self, true);
}

static PyObject *sizes(struct job_object *self, PyObject *unused)
{
    (void)unused;
    return number_list(self, false);
}

static PyObject *compare(PyObject *left, PyObject *right, int operation)
{
    if (!is_job(left) || !is_job(right))
        Py_RETURN_NOTIMPLEMENTED;
    Py_RETURN_RICHCOMPARE(((struct job_object *)left)->record.submit_order,
                          ((struct job_object *)right)->record.submit_order, operation);
}

static Py_hash_t hash(struct job_object *self)
{
    return self->record.submit_order;
}

static PyObject *describe(struct job_object *self)
{
    return PyUnicode_FromFormat("<gpusched.Job %u>", self->record.id);
}

static PyMethodDef methods[] = {
    {"speed_on", METHOD(speed_on), METH_VARARGS | METH_KEYWORDS,
     "Its speed on a GPU type: 1 at best, 0 where it cannot run."},
    {"gpus", METHOD(gpus), METH_NOARGS, "The ids of the GPUs that it holds."},
    {"sizes", METHOD(sizes), METH_NOARGS, "The numbers of GPUs that it can be resized to."},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc,
     (void *)"A waiting or running job. Jobs sort in order of arrival, and job[NAME] is a "
             "cell of its row."},
    {Py_tp_dealloc, SLOT(dealloc)},
    {Py_tp_getset, attributes},
    {Py_tp_methods, methods},
    {Py_tp_richcompare, SLOT(compare)},
    {Py_tp_hash, SLOT(hash)},
    {Py_tp_repr, SLOT(describe)},
    {Py_mp_subscript, SLOT(column)},
    {0},
};

PyType_Spec job_spec = {"gpusched.Job", sizeof(struct job_object), 0,
                        Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
